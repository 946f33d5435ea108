// The interface to a GPU's memory and streams. Gpu implements it with the CUDA
// driver, and the tests implement it on the host.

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

namespace tensorsift::device {
// The granularity in which GPU memory is mapped.
inline constexpr size_t kPageBytes = size_t{2} << 20;

// Memory that is freed with the object. Its address is a multiple of 256.
class Allocation {
 public:
  Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  virtual ~Allocation() = default;

  virtual std::byte* data() const = 0;
  // Returns the size in bytes, which may be more than was asked for.
  virtual size_t size() const = 0;
};

using AllocationOr = absl::StatusOr<std::unique_ptr<Allocation>>;

// Kernels that were compiled ahead of time. On a GPU that cannot run the
// machine code, the driver compiles the PTX.
struct KernelLibrary {
  const char* machine_code;
  const char* ptx;
};

// A GPU's memory, in bytes.
struct DeviceMemory {
  size_t free = 0;
  size_t total = 0;
};

// The operations that the runner and the reference need from a GPU. Work is
// queued in order, and a kernel's fault may be returned, as kDeviceFault, by
// any later call. An allocation that does not fit fails as resource exhausted.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // Reserves `bytes` of addresses with guard pages on both sides, and maps only
  // the pages that hold the pieces.
  virtual AllocationOr AllocateGuarded(size_t bytes,
                                       const std::vector<Piece>& pieces) = 0;
  // Allocates as cudaMalloc does, without guard pages.
  virtual AllocationOr AllocatePlain(size_t bytes) = 0;
  // Allocates page-locked host memory, which Copy can use asynchronously.
  virtual AllocationOr AllocatePinned(size_t bytes) = 0;

  virtual absl::Status Copy(void* to, const void* from, size_t bytes) = 0;
  // Fill writes each region's poison and image. Inspect counts the bytes that
  // have wrongly changed since, and copies out the results. For both, `regions`
  // is in device memory.
  virtual absl::Status Fill(const Region* regions, size_t count) = 0;
  virtual absl::Status Inspect(const Region* regions, size_t count) = 0;
  // Queues the named kernel with `blocks` blocks of 256 threads and one
  // argument. Every call must name the same library.
  virtual absl::Status Compute(const KernelLibrary& library, const char* kernel,
                               int64_t blocks, const void* argument) = 0;
  // Queues the work of `enqueue` on a non-blocking stream, and stalls the
  // legacy default stream until that work is done, for at most 10 ms. A kernel
  // that is wrongly launched on the default stream therefore runs after its
  // output has been checked.
  virtual absl::Status OnSideStream(absl::FunctionRef<absl::Status()> enqueue) {
    return enqueue();
  }
  virtual absl::Status Synchronize() = 0;
  // Returns how long the GPU takes for the work that `enqueue` queues. The GPU
  // first idles for `head_start`, so that the host's time to queue the work
  // does not count.
  virtual absl::StatusOr<absl::Duration> Time(
      absl::Duration head_start, absl::FunctionRef<absl::Status()> enqueue) = 0;

  // Returns the GPU's total memory, and how much of it no process is using.
  virtual absl::StatusOr<DeviceMemory> Memory() = 0;
  // Returns a name for this GPU that is the same in every process and can be
  // part of a file name.
  virtual std::string Identity() const = 0;
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_DEVICE_H_
