// Implements Queue's memory allocator, and launches kernels from the GPU code
// that the build embeds.

#include "oracle/device/queue.h"

#include "engine/device/placement.h"

namespace tensorsift::reference {

// The build compiles kernels.cu, and generates these two functions to return
// the result.
const char* ReferenceMachineCode();
const char* ReferencePtx();

absl::Status Queue::Finish() {
  if (is_running()) status_ = device_->Synchronize();
  return status_;
}

// Allocates from the first gap between live buffers that is large enough.
Queue::Buffer Queue::AllocateBytes(double bytes) {
  constexpr size_t kAlignment = 256;
  // Requests are capped at a size that no GPU has, so that they still fail but
  // adding them up cannot overflow.
  constexpr double kTooLarge = 0x1p46;
  const size_t size = device::RoundUp(
      static_cast<size_t>(std::clamp(bytes, 1.0, kTooLarge)), kAlignment);
  size_t offset = 0;
  for (const auto& [begin, end] : taken_) {
    if (offset + size <= begin) break;
    offset = end;
  }
  taken_[offset] = offset + size;
  peak_bytes_ = std::max(peak_bytes_, offset + size);
  if (peak_bytes_ > bytes_)
    status_.Update(absl::InternalError(
        "the reference needs more memory than it had planned for"));
  return {{std::bit_cast<void*>(base_ + offset), {this}}};
}

void Queue::Launch(const char* kernel, int64_t blocks, const void* call) {
  if (is_running())
    status_ = device_->Compute({ReferenceMachineCode(), ReferencePtx()}, kernel,
                               blocks, call);
}

}  // namespace tensorsift::reference
