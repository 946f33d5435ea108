// Checks a small graph's plans on the host, against the oracle.

#ifndef TENSORSIFT_FUZZ_JUDGE_TRIAL_H_
#define TENSORSIFT_FUZZ_JUDGE_TRIAL_H_

#include <map>
#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/executor.h"
#include "engine/graph/topology.h"
#include "fuzz/judge/plan_check.h"
#include "oracle/image.h"
#include "oracle/inputs.h"

namespace tensorsift::judge {

// One set of data for a small valid graph: the bytes that plans are given in
// each round, and the check of the bytes that they leave.
class HostTrial {
 public:
  HostTrial(const Topology& topology, const DataSpec& data, const RunSpec& run);

  const std::vector<Round>& rounds() const { return rounds_; }

  // Computes ahead of time the bounds of plans with these numerical notes.
  void Anticipate(const Numerics& numerics);

  // Diagnoses what a plan with these numerical notes did in rounds().
  PlanCheck Check(const Numerics& numerics, const PlanResult& result);

 private:
  // One round's outputs, and how they compare with the bounds.
  struct ComparedOutputs {
    std::vector<std::string> images;
    std::vector<oracle::Comparison> comparisons;
  };
  // What the oracle expects of plans that have the same numerical notes.
  struct Expectation {
    std::vector<oracle::Bounds> bounds;  // By index in the graph.
    bool conclusive = false;
    // The outputs that were last compared under each poison. Most plans give
    // the same bits, and those need not be compared again.
    std::map<Poison, ComparedOutputs> last_compared;
  };

  // Returns the image of each output and then each input, before a round.
  std::vector<BufferImage> InitialImages(const RoundSetup& setup);
  Expectation& ExpectationFor(const Numerics& numerics);
  // Takes the dropout masks that a plan wrote as inputs of the oracle.
  void AdoptDropoutMasks(const RoundResult& result);
  const std::vector<oracle::Comparison>& CompareOutputs(
      size_t round, const RoundResult& result, Expectation& expected) const;
  Diagnosis CheckSameBits(const RoundResult& first, const RoundResult& second,
                          const Expectation& expected) const;

  const Topology* topology_;
  Pattern pattern_;
  oracle::Inputs inputs_;
  std::vector<RoundSetup> setups_;
  std::vector<Round> rounds_;  // One for each of `setups_`.
  std::vector<oracle::ImageMap> output_maps_;
  std::map<Numerics, Expectation> expectations_;
};

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_TRIAL_H_
