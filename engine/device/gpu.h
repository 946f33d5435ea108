// The real GPU, as a Device that calls the CUDA driver.

#ifndef TENSORSIFT_ENGINE_DEVICE_GPU_H_
#define TENSORSIFT_ENGINE_DEVICE_GPU_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <cuda.h>

#include "engine/device/device.h"
#include "engine/device/driver.h"

namespace tensorsift::device {
// Calls a function on destruction, to free a CUDA handle.
class Release {
 public:
  Release() = default;
  explicit Release(std::function<void()> release)
      : release_(std::move(release)) {}
  Release(Release&& other) noexcept
      : release_(std::exchange(other.release_, nullptr)) {}
  Release& operator=(Release&& other) noexcept {
    std::swap(release_, other.release_);
    return *this;
  }
  ~Release() {
    if (release_) release_();
  }

 private:
  std::function<void()> release_;
};

// The first visible GPU. The object must outlive its allocations.
class Gpu : public Device {
 public:
  // Fails as not found when there is no GPU.
  static absl::StatusOr<std::unique_ptr<Gpu>> Open();

  const std::string& name() const { return name_; }
  // Returns the newest CUDA version that the driver supports, as in 13000.
  int driver_version() const { return driver_version_; }
  // Returns the compute capability, as in 90.
  int sm() const { return sm_; }
  // Returns whether only one process at a time may use the GPU.
  bool is_exclusive() const { return is_exclusive_; }
  // Returns the stream that work is queued on, which is the side stream during
  // OnSideStream.
  CUstream stream() const { return stream_; }

  AllocationOr AllocateGuarded(size_t bytes,
                               const std::vector<Piece>& pieces) override;
  AllocationOr AllocatePlain(size_t bytes) override;
  AllocationOr AllocatePinned(size_t bytes) override;
  absl::Status Copy(void* to, const void* from, size_t bytes) override;
  absl::Status Fill(const Region* regions, size_t count) override;
  absl::Status Inspect(const Region* regions, size_t count) override;
  absl::Status Compute(const KernelLibrary& library, const char* kernel,
                       int64_t blocks, const void* argument) override;
  absl::Status OnSideStream(absl::FunctionRef<absl::Status()> enqueue) override;
  absl::Status Synchronize() override;
  absl::StatusOr<absl::Duration> Time(
      absl::Duration head_start,
      absl::FunctionRef<absl::Status()> enqueue) override;
  absl::StatusOr<DeviceMemory> Memory() override;
  std::string Identity() const override { return uuid_; }

  // A kernel that was loaded from PTX, and stays loaded while this lives.
  struct Kernel {
    CUfunction function = nullptr;
    Release release_module;
  };
  absl::StatusOr<Kernel> LoadKernel(const std::string& ptx, const char* name);
  // Queues one block of the kernel, with the pointers as its arguments.
  absl::Status Launch(const Kernel& kernel, int threads,
                      std::vector<void*> pointers);

  // Makes the stream `to` wait for all that has been queued on `from`.
  absl::Status Join(CUstream from, CUstream to);
  // Lets the calling thread use the GPU.
  absl::Status EnterContext() const;
  int Attribute(CUdevice_attribute name) const;
  const Driver& driver() const { return driver_; }

  // Queues a kernel that copies four bytes, without checking either address.
  absl::Status CopyElement(const void* from, void* to,
                           bool on_legacy_stream = false);

 private:
  struct Grid {
    int64_t threads = 1;  // In each block.
    int64_t columns = 1;
    size_t rows = 1;
  };

  explicit Gpu(const Driver& driver) : driver_(driver) {}

  absl::Status Connect();
  absl::Status LoadKernels();
  // Queues FillRegions or InspectRegions.
  absl::Status Sweep(CUfunction kernel, const Region* regions, size_t count);
  // Queues a kernel. `arguments` points to the value of each of its arguments,
  // and `action` is for the message of an error.
  absl::Status Enqueue(const char* action, CUfunction kernel, CUstream stream,
                       std::vector<const void*> arguments, Grid grid);

  Driver driver_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  std::string name_;
  std::string uuid_;
  int driver_version_ = 0;
  int sm_ = 0;
  bool is_exclusive_ = false;
  CUstream stream_ = nullptr;
  CUstream side_stream_ = nullptr;
  uint32_t stalls_ = 0;  // How often the legacy stream has been stalled.
  CUevent done_ = nullptr;
  CUfunction fill_ = nullptr;
  CUfunction inspect_ = nullptr;
  CUfunction idle_ = nullptr;
  CUfunction stall_stream_ = nullptr;
  CUfunction resume_stream_ = nullptr;
  CUfunction copy_element_ = nullptr;
  CUmodule library_ = nullptr;  // Loaded by the first Compute.
  Release release_context_;
  Release release_stream_;
  Release release_side_stream_;
  Release release_event_;
  Release release_module_;
  Release release_library_;
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_GPU_H_
