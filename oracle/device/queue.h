// Defines Queue, through which the GPU reference allocates memory, launches its
// kernels and reads results back.

#ifndef TENSORSIFT_ORACLE_DEVICE_QUEUE_H_
#define TENSORSIFT_ORACLE_DEVICE_QUEUE_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "engine/device/device.h"
#include "oracle/device/kernels.h"

namespace tensorsift::reference {

// Launches the reference's kernels in order, and allocates buffers within one
// block of GPU memory. After the first error it launches and copies nothing
// more, so downloads leave their destination unchanged. Finish returns that
// error.
class Queue {
 public:
  // Owns a part of the queue's memory. A buffer may be destroyed while kernels
  // that use it are still queued, because any kernel that reuses the memory
  // runs after them.
  struct Buffer {
    struct Release {
      void operator()(void* address) const {
        queue->taken_.erase(std::bit_cast<uintptr_t>(address) - queue->base_);
      }
      Queue* queue;
    };

    // Returns the buffer's GPU address, or null if the buffer is empty.
    template <typename T = void>
    T* get() const {
      return static_cast<T*>(memory.get());
    }

    std::unique_ptr<void, Release> memory;
  };

  // The size of the scratch buffer, which holds the intermediate results of one
  // operation at a time.
  static constexpr size_t kScratchBytes = size_t{96} << 20;

  // A queue without a device and memory runs nothing. Such a dry run measures,
  // in needed_bytes(), how much memory the same calls need on a real device.
  explicit Queue(device::Device* device = nullptr,
                 const device::Allocation* memory = nullptr)
      : device_(device),
        base_(memory == nullptr ? device::kPageBytes
                                : std::bit_cast<uintptr_t>(memory->data())),
        bytes_(memory == nullptr ? SIZE_MAX : memory->size()),
        scratch_(AllocateBytes(kScratchBytes)) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  // Returns the most memory that was allocated at once, plus a spare page for
  // the small buffers whose size depends on the data.
  size_t needed_bytes() const { return peak_bytes_ + device::kPageBytes; }
  bool is_running() const { return device_ != nullptr && status_.ok(); }
  // The most sums or attention scores that are held in memory at once. Tests
  // lower it, so that small graphs are split into pieces as large ones are.
  int64_t slab_elements = 1 << 24;

  // Waits for all queued kernels, and returns the first error so far.
  absl::Status Finish();

  template <typename T = std::byte>
  Buffer Allocate(int64_t count) {
    return AllocateBytes(static_cast<double>(count) * sizeof(T));
  }
  template <typename T>
  Buffer Zeros(int64_t count) {
    Buffer buffer = Allocate<T>(count);
    Clear(buffer, count * sizeof(T));
    return buffer;
  }
  void Clear(const Buffer& buffer, size_t bytes) {
    Run(ZeroKernel{buffer.get<uint64_t>()},
        static_cast<int64_t>((bytes + 7) / 8));
  }
  template <typename T>
  Buffer Upload(const std::vector<T>& values) {
    if (values.empty()) return {};
    Buffer buffer = Allocate<T>(std::ssize(values));
    if (is_running())
      status_ =
          device_->Copy(buffer.get(), values.data(), values.size() * sizeof(T));
    return buffer;
  }
  // Both forms of Download wait for all queued kernels before they copy.
  template <typename T>
  void Download(const T* from, std::span<T> to) {
    if (Finish().ok() && is_running())
      status_ = device_->Copy(to.data(), from, to.size_bytes());
  }
  template <typename T>
  T Download(const Buffer& buffer) {
    T value{};
    Download(buffer.get<T>(), std::span<T>(&value, 1));
    return value;
  }

  // Queues `kernel` on the items from 0 to `items`, spread over many threads.
  template <typename Kernel>
  void Run(const Kernel& kernel, int64_t items) {
    RunBlocks(
        kernel, items,
        std::min((items + kBlockThreads - 1) / kBlockThreads, kMaxBlocks));
  }
  // Queues `kernel` on `count` items or tiles, with `blocks` thread blocks.
  template <typename Kernel>
  void RunBlocks(const Kernel& kernel, int64_t count, int64_t blocks) {
    static_assert(kKernelNameOf<Kernel> != nullptr &&
                  std::is_trivially_copyable_v<Kernel>);
    const KernelCall<Kernel> call{kernel, count};
    if (count > 0) Launch(kKernelNameOf<Kernel>, blocks, &call);
  }

  // Reduces `terms` terms in each of `groups` groups, in as many launches as
  // that takes. FoldKernel says what `fold` must provide.
  template <typename Op>
  void Fold(const Op& fold, int64_t groups, int64_t terms,
            bool terms_are_adjacent = true) {
    using Partial = typename Op::Partial;
    constexpr int64_t kMaxPartials = 1 << 18;
    constexpr int64_t kMinTerms = 32;
    static_assert(2 * kMaxPartials * sizeof(Partial) <= kScratchBytes);
    FoldKernel<Op> pass{fold,
                        groups,
                        terms,
                        0,
                        terms_are_adjacent,
                        nullptr,
                        scratch<Partial>()};
    Partial* spare = pass.to + kMaxPartials;
    while (pass.parts != 1) {
      pass.parts = std::max<int64_t>(
          std::min(pass.terms / kMinTerms, kMaxPartials / groups), 1);
      Run(pass, groups * pass.parts);
      pass.terms = pass.parts;
      pass.terms_are_adjacent = true;
      pass.from = pass.to;
      std::swap(pass.to, spare);
    }
  }

  template <typename T>
  T* scratch() const {
    return scratch_.get<T>();
  }

 private:
  static constexpr int64_t kMaxBlocks = 4096;

  Buffer AllocateBytes(double bytes);
  void Launch(const char* kernel, int64_t blocks, const void* call);

  device::Device* device_;
  uintptr_t base_;
  size_t bytes_;
  size_t peak_bytes_ = 0;
  absl::Status status_;
  // Maps the start offset of each live buffer to its end offset.
  std::map<size_t, size_t> taken_;
  Buffer scratch_;
};

using DeviceBuffer = Queue::Buffer;

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_QUEUE_H_
