#ifndef TENSORSIFT_ENGINE_DEVICE_DEVICE_H_
#define TENSORSIFT_ENGINE_DEVICE_DEVICE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/device/region.h"
#include "engine/graph/layout.h"

namespace tensorsift {
// The unit of a GPU's mappings.
inline constexpr size_t kPageBytes = size_t{2} << 20;

// Memory that is released with the object. It starts on 256 bytes or more.
class Allocation {
 public:
  Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  virtual ~Allocation() = default;

  virtual std::byte* data() const = 0;
  // At least what was asked for.
  virtual size_t size() const = 0;
};

using AllocationOr = absl::StatusOr<std::unique_ptr<Allocation>>;

// Kernels that were compiled ahead of time. A GPU that the machine code does
// not fit compiles the PTX.
struct KernelLibrary {
  const char* machine_code;
  const char* ptx;
};

struct DeviceMemory {
  size_t free = 0;
  size_t total = 0;
};

// What the runner and the reference need of a GPU. Work is queued in order, and
// a fault may surface, as kDeviceFault, in any later call. An allocation may
// fail as resource exhausted.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // With unmapped pages on both sides.
  virtual AllocationOr AllocateGuarded(size_t bytes) = 0;
  // The same, but only the pages that hold these pieces of it are mapped.
  virtual AllocationOr AllocateSparse(size_t bytes,
                                      const std::vector<Piece>& pieces) = 0;
  virtual AllocationOr AllocatePlain(size_t bytes) = 0;
  // Host memory that copies can use without waiting.
  virtual AllocationOr AllocatePinned(size_t bytes) = 0;

  virtual absl::Status Copy(void* to, const void* from, size_t bytes) = 0;
  // `regions` is in device memory.
  virtual absl::Status Fill(const Region* regions, size_t count) = 0;
  virtual absl::Status Inspect(const Region* regions, size_t count) = 0;
  // Queues blocks of 256 threads, with one argument. Every call must name the
  // same library.
  virtual absl::Status Compute(const KernelLibrary& library, const char* kernel,
                               int64_t blocks, const void* argument) = 0;
  // Queues the work of `enqueue` on a stream that does not block, and holds
  // back the legacy default stream until that is done, for a few milliseconds
  // at most. So a kernel that is launched on the wrong stream comes too late.
  virtual absl::Status OnSideStream(absl::FunctionRef<absl::Status()> enqueue) {
    return enqueue();
  }
  virtual absl::Status Synchronize() = 0;
  // How long the GPU takes for the work that `enqueue` gives it. It first idles
  // for `head_start`, so that the host's time to enqueue does not count.
  virtual absl::StatusOr<absl::Duration> Time(
      absl::Duration head_start, absl::FunctionRef<absl::Status()> enqueue) = 0;

  // What all processes together have left.
  virtual absl::StatusOr<DeviceMemory> Memory() = 0;
  // The same in every process that uses this GPU, and fit for a file's name.
  virtual std::string Identity() const = 0;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_DEVICE_DEVICE_H_
