#ifndef TENSORSIFT_FUZZ_JUDGE_TRIAL_H_
#define TENSORSIFT_FUZZ_JUDGE_TRIAL_H_

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/engine.h"
#include "engine/graph/topology.h"
#include "fuzz/judge/outcome.h"
#include "oracle/image.h"
#include "oracle/inputs.h"
#include "oracle/sample.h"

namespace tensorsift {

// One set of data for a valid graph: the memory that plans are given, and the
// check of what they leave in it.
class Trial {
 public:
  Trial(const Topology& topology, const DataSpec& data, const RunSpec& run);

  const DataSpec& data() const { return data_; }
  bool is_sampled() const { return sample_.has_value(); }
  const std::vector<Round>& rounds() const { return rounds_; }

  // Raises `plan` to the worst that its result shows, and counts its runs.
  void Check(const Numerics& numerics, const PlanResult& result,
             PlanOutcome& plan);

 private:
  struct Expectation {
    std::vector<Bounds> bounds;  // By tensor.
    bool conclusive = false;
    // By poison, the last images found right. Most plans give the same bits.
    std::array<std::vector<std::string>, 2> right_images;
    double bound_used = 0;  // By those images.
  };

  Expectation& Expect(const Numerics& numerics);
  void AdoptDraws(const RoundResult& result);
  void AddRound(Placement placement, Poison poison);
  Ruling CheckOutputs(size_t round, const RoundResult& result,
                      Expectation& expected, double& bound_used) const;
  Ruling CheckAllWritten(const PlanResult& result,
                         const Expectation& expected) const;
  Ruling Doubt(const Expectation& expected) const;
  std::string DescribeSample() const;
  Ruling CheckStrayWrites(const RoundResult& result) const;
  Ruling CheckSameBits(const RoundResult& first, const RoundResult& second,
                       const Expectation& expected) const;

  const Topology* topology_;
  DataSpec data_;
  std::optional<Sample>
      sample_;  // Of a graph that is too large for the oracle.
  Inputs inputs_;
  std::vector<ImageMap> output_maps_;  // Of the elements that are compared.
  std::vector<ImageMap> whole_maps_;   // Of all, where that is more.
  std::vector<Round> rounds_;          // Each has its outputs first.
  std::vector<Poison> poisons_;
  std::map<Numerics, Expectation> expectations_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_TRIAL_H_
