#ifndef TENSORSIFT_FUZZ_JUDGE_TRIAL_H_
#define TENSORSIFT_FUZZ_JUDGE_TRIAL_H_

#include <array>
#include <map>
#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/engine.h"
#include "engine/graph/topology.h"
#include "fuzz/judge/plan_check.h"
#include "oracle/image.h"
#include "oracle/inputs.h"

namespace tensorsift {

// One set of data for a small valid graph, on the host: the memory that plans
// are given, and the check of what they leave in it.
class Trial {
 public:
  Trial(const Topology& topology, const DataSpec& data, const RunSpec& run);

  const DataSpec& data() const { return data_; }
  const std::vector<Round>& rounds() const { return rounds_; }

  PlanCheck Check(const Numerics& numerics, const PlanResult& result);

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
  void AddRound(const RoundSetup& setup);
  Diagnosis CheckOutputs(size_t round, const RoundResult& result,
                         Expectation& expected, double& bound_used) const;
  Diagnosis CheckSameBits(const RoundResult& first, const RoundResult& second,
                          const Expectation& expected) const;

  const Topology* topology_;
  DataSpec data_;
  Inputs inputs_;
  std::vector<ImageMap> output_maps_;
  std::vector<Round> rounds_;  // Each has its outputs first.
  std::vector<RoundSetup> setups_;
  std::map<Numerics, Expectation> expectations_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_TRIAL_H_
