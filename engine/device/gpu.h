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

namespace tensorsift {
// Gives back a CUDA handle when it goes out of scope.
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

// The first visible GPU. It must outlive its allocations.
class Gpu : public Device {
 public:
  // Not found when there is none.
  static absl::StatusOr<std::unique_ptr<Gpu>> Open();

  const std::string& name() const { return name_; }
  // The newest CUDA that the driver supports, as in 13000.
  int driver_version() const { return driver_version_; }
  int sm() const { return sm_; }
  // Whether only one process at a time may use it.
  bool is_exclusive() const { return is_exclusive_; }
  // The one that work is queued on at the moment.
  CUstream stream() const { return stream_; }

  AllocationOr AllocateGuarded(size_t bytes) override;
  AllocationOr AllocateSparse(size_t bytes,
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

  struct Kernel {
    CUfunction function = nullptr;
    Release release_module;
  };
  absl::StatusOr<Kernel> LoadKernel(const std::string& ptx, const char* name);
  // Queues one block.
  absl::Status Launch(const Kernel& kernel, int threads,
                      std::vector<void*> pointers);

  // Queues a kernel that copies four bytes, wherever they are.
  absl::Status CopyElement(const void* from, void* to,
                           bool on_legacy_stream = false);

 private:
  explicit Gpu(const Driver& driver) : driver_(driver) {}

  absl::Status Connect();
  absl::Status LoadKernels();
  // Makes one stream wait for what the other has so far.
  absl::Status Join(CUstream from, CUstream to);
  absl::Status Sweep(CUfunction kernel, const Region* regions, size_t count);

  Driver driver_;
  CUdevice device_ = 0;
  std::string name_;
  std::string uuid_;
  int driver_version_ = 0;
  int sm_ = 0;
  bool is_exclusive_ = false;
  CUstream stream_ = nullptr;
  CUstream side_stream_ = nullptr;
  uint32_t holds_ = 0;  // How often the legacy stream has been held.
  CUevent done_ = nullptr;
  CUfunction fill_ = nullptr;
  CUfunction inspect_ = nullptr;
  CUfunction idle_ = nullptr;
  CUfunction hold_ = nullptr;
  CUfunction let_go_ = nullptr;
  CUfunction copy_element_ = nullptr;
  CUmodule library_ = nullptr;  // Loaded by the first Compute.
  Release release_context_;
  Release release_stream_;
  Release release_side_stream_;
  Release release_event_;
  Release release_module_;
  Release release_library_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_DEVICE_GPU_H_
