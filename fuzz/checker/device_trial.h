// Owns the GPU memory and the reference with which a worker checks plans on
// tensors that stay on the GPU.

#ifndef TENSORSIFT_FUZZ_CHECKER_DEVICE_TRIAL_H_
#define TENSORSIFT_FUZZ_CHECKER_DEVICE_TRIAL_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/checker/device_rounds.h"
#include "fuzz/checker/memory_budget.h"

namespace tensorsift::checker {

// One set of data for a valid graph. The inputs are made on the GPU once, and
// the reference is computed again whenever a plan's numerical notes call for
// other bounds.
class DeviceTrial {
 public:
  DeviceTrial(device::Launcher& launcher, Case test_case);
  DeviceTrial(const DeviceTrial&) = delete;
  DeviceTrial& operator=(const DeviceTrial&) = delete;
  ~DeviceTrial() { Free(); }

  // Allocates the memory and computes the reference for a plan, without running
  // any of the plan's code. May wait for memory, and fails as resource
  // exhausted if the GPU cannot provide enough.
  absl::Status Prepare(const std::string& plan, const BuiltPlan& built);
  // Runs and checks a prepared plan. Returns nothing when the plan was run only
  // to learn its dropout mask; the caller must then repeat Prepare and Check.
  absl::StatusOr<std::optional<judge::PlanCheck>> Check(const std::string& plan,
                                                        const BuiltPlan& built);

  // Allocates the memory and makes the inputs, which is all of Prepare that
  // Time needs.
  absl::Status Reserve(const BuiltPlan& built, bool may_wait);
  // Returns samples of the microseconds of one launch of the plan.
  absl::StatusOr<std::vector<double>> Time(const std::string& plan,
                                           const BuiltPlan& built,
                                           judge::Clock clock);

 private:
  // The objects that use `reference_memory_`. Without a device and memory they
  // run nothing, and only measure how much memory they would need.
  struct GpuState {
    GpuState(DeviceTrial& trial, device::Device* device,
             const device::Allocation* memory);

    reference::Queue queue;
    reference::DeviceReference reference;
    DeviceRounds rounds;
  };

  // Returns whether the graph has dropout, and the reference lacks this plan's
  // mask.
  bool NeedsDropoutMask(const std::string& plan) const;
  // Whether the allocated spaces suit the plan, and waste little memory.
  bool SpacesFit(const BuiltPlan& built) const;
  absl::Status AllocateSpaces();
  absl::Status AllocateAll();
  void Free();
  absl::Status ComputeReference(const Numerics& numerics);
  // Fails unless the oracle agrees that the first wrong element is wrong, or
  // the element is too much work for it.
  absl::Status ConfirmWithOracle(const judge::WrongMap& wrong);

  device::Launcher& launcher_;
  MemoryBudget budget_;
  const Case case_;
  const Topology topology_;
  // Plain buffers serve no other placement. Guarded ones serve all the others.
  const std::optional<Placement> only_placement_;
  std::vector<oracle::InputRecipe> recipes_;
  bool has_recipes_ = false;
  std::vector<PlanTensor> tensors_;
  std::map<Space, device::GuardedBuffer> spaces_;
  size_t reference_bytes_ = 0;
  std::unique_ptr<device::Allocation> reference_memory_;
  std::optional<GpuState> gpu_state_;
  // The numerical notes that the reference's bounds are for. Empty if it has
  // none.
  std::optional<Numerics> computed_for_;
  // The best that a plan can get with this reference: a pass or inconclusive.
  judge::Diagnosis best_diagnosis_;
  std::string mask_plan_;  // The plan whose dropout mask the reference has.
  std::string confirmed_;  // The last wrong element that the oracle confirmed.
};

}  // namespace tensorsift::checker

#endif  // TENSORSIFT_FUZZ_CHECKER_DEVICE_TRIAL_H_
