// Runs the rounds of a plan whose tensors stay on the GPU, and compares its
// outputs there.

#ifndef TENSORSIFT_FUZZ_CHECKER_DEVICE_ROUNDS_H_
#define TENSORSIFT_FUZZ_CHECKER_DEVICE_ROUNDS_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/device/launcher.h"
#include "engine/device/round_memory.h"
#include "fuzz/judge/plan_check.h"
#include "oracle/device/reference.h"

namespace tensorsift::checker {

// An input or output of the graph, and the buffer in which plans are given it.
struct PlanTensor {
  const Tensor* tensor;
  device::GuardedBuffer buffer;
};

// Runs a plan on guarded, poisoned buffers, and compares all that it wrote with
// the reference. Only counts and the first wrong elements leave the GPU.
class DeviceRounds {
 public:
  // `tensors` lists all outputs, and then all inputs that are not passed by
  // value. The reference and the list must outlive this object.
  DeviceRounds(reference::DeviceReference& reference,
               const std::vector<PlanTensor>& tensors, const RunSpec& run);

  // A built plan, and what is needed to launch it.
  struct Plan {
    device::Launcher& launcher;
    const std::string& name;
    const BuiltPlan& built;
    const std::map<Space, device::GuardedBuffer>& spaces;
  };

  // Takes a digest of the reference, by which Check sees whether a plan has
  // overwritten it. Call this whenever the reference has been computed.
  void SealReference();
  // Runs the plan in every round. kDeclined means that it would not launch.
  absl::StatusOr<judge::PlanCheck> Check(const Plan& plan);
  // Returns whether the last Check found the reference's inputs or bounds
  // changed.
  bool is_reference_damaged() const { return is_reference_damaged_; }

  // Runs the plan once, and gives the reference the dropout masks that the plan
  // wrote. Returns whether they differ from those that the reference had.
  absl::StatusOr<bool> AdoptDropoutMasks(const Plan& plan);

  // Returns three samples of the microseconds of one launch. Each is the mean
  // of a few consecutive launches.
  absl::StatusOr<std::vector<double>> Time(const Plan& plan,
                                           judge::Clock clock);

 private:
  // One round's part of the report.
  struct RoundReport {
    reference::OutputTally* tallies;  // One for each output.
    // These count an input's changed elements, and are indexed as `tensors_`.
    device::Damage* input_damages;
    device::Damage* region_damages;  // One for each of RoundMemory::regions.
  };
  // Returns the round's part of the report that starts at `report`, which is on
  // the GPU or is a copy on the host.
  RoundReport PartOf(std::byte* report, size_t round) const;

  device::RoundMemory LayOut(const Plan& plan, size_t round);
  // Describes where the elements of `tensors_[i]` lie in a round, and what they
  // hold before it.
  reference::BufferContent ContentOf(size_t i, size_t round,
                                     const device::RoundMemory& memory) const;
  // Queues a round. Without `check`, nothing that the plan wrote is inspected.
  absl::Status Run(const Plan& plan, size_t round,
                   const device::RoundMemory& memory, bool check,
                   std::set<std::string>& kernels);
  // Queues the kernels that compare the outputs and the inputs with the
  // reference.
  void CheckTensors(const Plan& plan, size_t round,
                    const device::RoundMemory& memory);
  // Adds a round to `checked`, from its part of the downloaded report.
  void Diagnose(size_t round, const device::RoundMemory& memory,
                const RoundReport& report, judge::PlanCheck& checked) const;

  reference::DeviceReference& reference_;
  const Topology& topology_;
  reference::Queue& queue_;
  const std::vector<PlanTensor>& tensors_;
  std::vector<judge::RoundSetup> rounds_;
  // The inputs that are passed by value, by index in the graph.
  std::vector<uint64_t> scalars_;
  // Where each batch of a ragged tensor starts, indexed as `tensors_`.
  std::vector<reference::DeviceBuffer> batch_offsets_;
  // For each output, the bits that it had after the first round.
  std::vector<reference::DeviceBuffer> first_bits_;
  // All that a Check downloads: the reference's digest, and then a part of
  // `round_report_bytes_` for each round.
  reference::DeviceBuffer report_;
  size_t round_report_bytes_ = 0;
  uint64_t sealed_digest_ = 0;
  bool is_reference_damaged_ = false;
};

}  // namespace tensorsift::checker

#endif  // TENSORSIFT_FUZZ_CHECKER_DEVICE_ROUNDS_H_
