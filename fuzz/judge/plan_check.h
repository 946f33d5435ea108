// Says in which rounds a plan runs and with what poison, and turns what the
// rounds leave behind into a diagnosis. Checks on the host and on the GPU share
// all of this.

#ifndef TENSORSIFT_FUZZ_JUDGE_PLAN_CHECK_H_
#define TENSORSIFT_FUZZ_JUDGE_PLAN_CHECK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/executor.h"
#include "engine/graph/topology.h"
#include "fuzz/judge/outcome.h"
#include "oracle/compare.h"

namespace tensorsift::judge {

// How one round is run.
struct RoundSetup {
  // Returns the poison for a workspace, and for all of a tensor's buffer that
  // holds no input value.
  uint64_t poison_word() const;
  // Returns the poison for the red zones of this input or output.
  uint64_t RedZoneWord(const Tensor& tensor) const;

  Placement placement;
  Poison poison;
  bool on_side_stream = false;  // See Device::OnSideStream.
};

// Returns the rounds of one plan on one set of data. The first two have the
// same placement, so that their outputs can be compared bit for bit. The last
// runs on the side stream, because by then the plan has loaded its kernels.
std::vector<RoundSetup> RoundsOf(const RunSpec& run);

// Returns whether the first two rounds must give the same bits.
bool MustRepeatBits(const Graph& graph, const Numerics& numerics);

// The result of running one plan on one set of data.
struct PlanCheck {
  // Counts one more round and diagnoses it. Rounds must be added in order.
  // `outputs` has an entry for each of the graph's outputs, in their order.
  void AddRound(const Topology& topology, const RoundSetup& round,
                const std::vector<oracle::Comparison>& outputs,
                const std::vector<StrayWrite>& stray_writes);

  Diagnosis diagnosis;    // The worst of any round.
  int runs = 0;           // The number of rounds that were checked.
  double bound_used = 0;  // The largest Comparison::bound_used of any round.
  std::vector<std::string> kernels;  // The names of the launched kernels.
};

// Replaces `worst` with `candidate` if the candidate's verdict is worse.
void KeepWorse(Diagnosis candidate, Diagnosis& worst);

// Returns the diagnosis for an output element whose bits differ between the
// first two rounds. `position` is the element's row-major index.
Diagnosis VaryingBits(const Tensor& output, int64_t position, uint64_t first,
                      uint64_t second);
// Returns the diagnosis for bounds that are too wide to show a wrong result.
Diagnosis Inconclusive();

// What a sample of a plan's time measures.
enum class Clock : uint8_t {
  kElapsed,  // The time from the first kernel's start to the last one's end.
  kKernels,  // The sum of the kernels' durations, or 0 if that is not known.
  kNone,     // Nothing. The plan is only launched, which loads its kernels.
};
constexpr auto EnumNames(Clock /*unused*/) {
  return std::to_array<absl::string_view>({"time", "kernel_time", "warm_up"});
}

// Checks and times plans on tensors that never leave the GPU.
class DeviceChecker {
 public:
  DeviceChecker() = default;
  DeviceChecker(const DeviceChecker&) = delete;
  DeviceChecker& operator=(const DeviceChecker&) = delete;
  virtual ~DeviceChecker() = default;

  // Sets the data and the rounds for later calls. The case's graph must be the
  // one that the executor has planned.
  virtual void Load(const Case& test_case) = 0;
  // Runs a built plan in every round. Fails as Executor::Execute does, and as
  // resource exhausted when the tensors and the workspace cannot fit the GPU.
  virtual absl::StatusOr<PlanCheck> Check(const std::string& plan) = 0;
  // Returns a few samples of the time of one launch, in microseconds. A caller
  // that holds GPU memory through another checker must not wait for more.
  virtual absl::StatusOr<std::vector<double>> Time(const std::string& plan,
                                                   Clock clock,
                                                   bool may_wait) = 0;
  // Frees the GPU memory, for which other jobs may be waiting.
  virtual void Unload() = 0;
};

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_PLAN_CHECK_H_
