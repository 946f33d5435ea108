// Runs a batch of a small graph's plans on tensors that come from the host, and
// brings the outputs back to be compared there.

#ifndef TENSORSIFT_ENGINE_DEVICE_RUNNER_H_
#define TENSORSIFT_ENGINE_DEVICE_RUNNER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "engine/device/device.h"
#include "engine/graph/executor.h"
#include "engine/graph/graph.h"

namespace tensorsift::device {

// Runs plans on guarded, poisoned buffers, and reports what they wrote where.
// A whole batch is queued before one synchronisation, because processes that
// share a GPU wait milliseconds for each turn on it.
class Runner {
 public:
  // Queues a plan's kernels. kDeclined means that this plan would not launch.
  using Launch = absl::FunctionRef<absl::Status(size_t plan, const Bindings&)>;

  explicit Runner(Device& device) : device_(&device) {}

  // Runs every plan in every round, and returns one result for each plan. The
  // plans are numbered as the entries of `plans`.
  absl::StatusOr<std::vector<PlanResult>> Run(
      const Graph& graph, const std::vector<BuiltPlan>& plans,
      const std::vector<Round>& rounds, Launch launch);

  // Frees the guarded mappings that are kept from one call of Run to the next.
  void FreeMappings();

 private:
  class Batch;

  // Returns the `index`th kept mapping of this size, and maps it if need be.
  absl::StatusOr<std::shared_ptr<Allocation>> Mapping(size_t bytes,
                                                      size_t index);
  // Makes both staging buffers hold at least `bytes`.
  absl::Status ReserveStaging(size_t bytes);

  Device* device_;
  // The guarded mappings, by size. Mapping is slow, so they outlive a case.
  std::map<size_t, std::vector<std::shared_ptr<Allocation>>> mappings_;
  size_t mapped_bytes_ = 0;
  // The two ends of a batch's one upload and one download.
  std::unique_ptr<Allocation> host_staging_;
  std::unique_ptr<Allocation> device_staging_;
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_RUNNER_H_
