// How a plan is run on one set of data and what is said of the result, on the
// host or on the GPU.

#ifndef TENSORSIFT_FUZZ_JUDGE_PLAN_CHECK_H_
#define TENSORSIFT_FUZZ_JUDGE_PLAN_CHECK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/engine.h"
#include "fuzz/judge/outcome.h"
#include "oracle/compare.h"

namespace tensorsift {

struct PlanCheck {
  Diagnosis diagnosis;  // The worst that any run shows.
  int runs = 0;
  double bound_used = 0;
  std::vector<std::string> kernels;
};

// Checks plans on tensors that never leave the GPU.
class DeviceChecker {
 public:
  DeviceChecker() = default;
  DeviceChecker(const DeviceChecker&) = delete;
  DeviceChecker& operator=(const DeviceChecker&) = delete;
  virtual ~DeviceChecker() = default;

  // Names the data and the rounds for the graph that has been planned.
  virtual void Load(const Case& test_case) = 0;
  // Fails as Engine::Execute does, and as resource exhausted when the graph and
  // the built plan's workspace cannot fit the GPU.
  virtual absl::StatusOr<PlanCheck> Check(const std::string& plan) = 0;
  // One sample of the time of one launch, in microseconds. A caller that holds
  // memory elsewhere may not wait for more.
  virtual absl::StatusOr<double> Time(const std::string& plan,
                                      bool may_wait) = 0;
  // Gives the GPU's memory back, for which other jobs may be waiting.
  virtual void Unload() = 0;
};

struct RoundSetup {
  Placement placement;
  Poison poison;
  bool on_side_stream = false;  // See Device::OnSideStream.
};
// The first two share their addresses, so that their bits can be compared. The
// last is on the side stream, when the plan has long since loaded its kernels.
std::vector<RoundSetup> RoundsOf(const RunSpec& run);

uint64_t PoisonWord(Poison poison);
uint64_t RedZoneWord(Poison poison, bool writable);

void KeepWorse(Diagnosis candidate, Diagnosis& worst);

// KeepWorse for one round's result, after those of all earlier rounds.
void KeepWorseRound(const RoundSetup& round, Diagnosis candidate,
                    Diagnosis& worst);

// These two give a pass when nothing is wrong.
Diagnosis RuleOnOutput(const Tensor& output, const Comparison& comparison);
Diagnosis RuleOnStrayWrites(const Graph& graph,
                            const std::vector<StrayWrite>& writes);

Diagnosis VaryingBits(const Tensor& output, int64_t position, uint64_t first,
                      uint64_t second);
Diagnosis Inconclusive();

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_PLAN_CHECK_H_
