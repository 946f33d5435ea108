// Queues the device calls of a round in order, and turns the damage that they
// count into stray writes.

#include "engine/device/round_memory.h"

#include "engine/graph/status_macros.h"

namespace tensorsift::device {

void RoundMemory::Add(int tensor, const GuardedBuffer& buffer, int64_t bytes,
                      const Region& contents) {
  std::byte* start = buffer.Start(placement, bytes);
  if (tensor >= 0) {
    bindings.tensors[tensor] = start;
  } else if (StrayWrite::SpaceOf(tensor) == Space::kWorkspace) {
    bindings.workspace = start;
  } else {
    bindings.opaque[StrayWrite::SpaceOf(tensor)] = start;
  }
  for (const Region& region : buffer.Regions(placement, bytes, contents)) {
    regions.push_back(region);
    owners.emplace_back(tensor, start);
  }
}

absl::Status RoundMemory::Run(Device& device, const Region* device_regions,
                              const RoundSteps& steps) const {
  TS_RETURN_IF_ERROR(device.Fill(device_regions, regions.size()));
  steps.write_tensors();
  const auto launch_and_inspect = [&] {
    absl::Status launched = steps.launch();
    // A launch also fails when an earlier kernel has faulted. Waiting reports
    // that fault in place of the launch's error.
    if (!launched.ok()) TS_RETURN_IF_ERROR(device.Synchronize());
    if (!launched.ok() || !steps.check_tensors) return launched;
    steps.check_tensors();
    return device.Inspect(device_regions, regions.size());
  };
  return steps.on_side_stream ? device.OnSideStream(launch_and_inspect)
                              : launch_and_inspect();
}

std::vector<StrayWrite> RoundMemory::StrayWrites(const Damage* damages) const {
  std::vector<StrayWrite> writes;
  for (size_t i = 0; i < regions.size(); ++i) {
    if (damages[i].bytes == 0) continue;
    const auto [tensor, start] = owners[i];
    const std::byte* first = reinterpret_cast<std::byte*>(regions[i].words) +
                             ~damages[i].inverted_first;
    writes.push_back(
        {tensor, first - start, static_cast<int64_t>(damages[i].bytes)});
  }
  return writes;
}

}  // namespace tensorsift::device
