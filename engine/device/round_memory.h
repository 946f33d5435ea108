// Runs one round of one plan, for graphs of every size: poisons the buffers,
// launches the plan, and looks for writes where there should be none.

#ifndef TENSORSIFT_ENGINE_DEVICE_ROUND_MEMORY_H_
#define TENSORSIFT_ENGINE_DEVICE_ROUND_MEMORY_H_

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "engine/device/guarded_buffer.h"
#include "engine/graph/executor.h"

namespace tensorsift::device {

// The work that a caller adds to a round. Each function only queues kernels.
struct RoundSteps {
  // Launches the plan. kDeclined means that the plan would not launch.
  std::function<absl::Status()> launch;
  // Writes the tensors that have no image, after the poison and before the
  // plan.
  std::function<void()> write_tensors = [] {};
  // Reads the tensors, after the plan and before the search for stray writes.
  // When this is empty, that search is left out too.
  std::function<void()> check_tensors = [] {};
  bool on_side_stream = false;  // See Device::OnSideStream.
};

// The buffers of one round, as the plan sees them and as the kernels that fill
// and inspect them do.
struct RoundMemory {
  // Adds a buffer, of which the plan uses `bytes`. `tensor` is an index in the
  // graph or the number of a space. `contents` gives the poison, the image and
  // whether the plan may write to the buffer.
  void Add(int tensor, const GuardedBuffer& buffer, int64_t bytes,
           const Region& contents);

  // Queues the round, and waits for the GPU only if the launch fails.
  // `device_regions` is a copy of `regions` in device memory, in which the
  // caller has given each region its damage counter.
  absl::Status Run(Device& device, const Region* device_regions,
                   const RoundSteps& steps) const;

  // Returns the stray writes, given a host copy of the regions' damage
  // counters.
  std::vector<StrayWrite> StrayWrites(const Damage* damages) const;

  Placement placement;
  Bindings bindings;
  std::vector<Region> regions;
  // For each region, the tensor or the space that it belongs to, and the
  // address at which that starts.
  std::vector<std::pair<int, std::byte*>> owners;
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_ROUND_MEMORY_H_
