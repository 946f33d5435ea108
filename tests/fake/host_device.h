// A fake GPU for the tests, which runs the harness's real kernels on host
// memory.

#ifndef TENSORSIFT_TESTS_FAKE_HOST_DEVICE_H_
#define TENSORSIFT_TESTS_FAKE_HOST_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/device/device.h"

namespace tensorsift {

class HostDevice : public device::Device {
 public:
  struct Options {
    size_t memory_bytes = size_t{16} << 30;
    // The name of a reference kernel that is made wrong by skipping its last
    // item.
    std::string wrong_kernel;
  };

  explicit HostDevice(Options options) : options_(std::move(options)) {}

  // Allocates the whole range, without guard pages. The pages between the
  // pieces are never touched, so they take no memory.
  device::AllocationOr AllocateGuarded(
      size_t bytes, const std::vector<Piece>& /*pieces*/) override {
    return AllocatePlain(bytes);
  }
  device::AllocationOr AllocatePinned(size_t bytes) override {
    return AllocatePlain(bytes);
  }
  device::AllocationOr AllocatePlain(size_t bytes) override;
  absl::Status Copy(void* to, const void* from, size_t bytes) override;
  absl::Status Fill(const device::Region* regions, size_t count) override;
  absl::Status Inspect(const device::Region* regions, size_t count) override;
  absl::Status Compute(const device::KernelLibrary& library, const char* kernel,
                       int64_t blocks, const void* argument) override;
  absl::Status Synchronize() override { return absl::OkStatus(); }
  absl::StatusOr<absl::Duration> Time(
      absl::Duration head_start,
      absl::FunctionRef<absl::Status()> enqueue) override;
  absl::StatusOr<device::DeviceMemory> Memory() override;
  std::string Identity() const override { return "fake"; }

  // Imitates a stray write into the reference, in the memory of its last
  // digest.
  void DamageReference() { ++*digested_; }

  // Advances the clock that Time reads. Nothing else does, so that no test
  // depends on a real clock.
  void AdvanceClock(absl::Duration time) { clock_ += time; }

 private:
  absl::Duration clock_;
  Options options_;
  size_t allocated_bytes_ = 0;
  uint64_t* digested_ = nullptr;  // What DigestKernel last read.
};

}  // namespace tensorsift

#endif  // TENSORSIFT_TESTS_FAKE_HOST_DEVICE_H_
