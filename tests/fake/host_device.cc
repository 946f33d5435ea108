// Implements Device with the heap, and runs each kernel's threads in a loop.

#include "tests/fake/host_device.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "engine/graph/status_macros.h"
#include "oracle/device/kernels.h"

namespace tensorsift {

namespace {

class HostAllocation : public device::Allocation {
 public:
  // A few hundred spare bytes follow, so that a planted overrun which a guard
  // page would stop does not corrupt the heap.
  HostAllocation(size_t bytes, size_t& total)
      : bytes_(bytes),
        total_(total),
        memory_(static_cast<std::byte*>(
                    std::aligned_alloc(256, (bytes / 256 + 2) * 256)),
                std::free) {
    total_ += bytes_;
  }
  ~HostAllocation() override { total_ -= bytes_; }
  std::byte* data() const override { return memory_.get(); }
  size_t size() const override { return bytes_; }

 private:
  size_t bytes_;
  size_t& total_;
  std::unique_ptr<std::byte, decltype(&std::free)> memory_;
};

// Visits the words of each buffer and of the nearest part of its red zones. One
// core would be too slow to cover megabytes of red zone.
template <typename Visit>
absl::Status Sweep(const device::Region* regions, size_t count, Visit visit) {
  constexpr uint64_t kMargin = 64;
  constexpr uint64_t kFar = 1 << 27;
  for (const device::Region& region : std::vector(regions, regions + count)) {
    const uint64_t past = std::min(region.end / 8 + kMargin, region.word_count);
    for (uint64_t i = std::max(region.begin / 8, kMargin) - kMargin; i < past;
         ++i) {
      // The middle of a buffer of gigabytes is skipped, so that it takes no
      // memory.
      if (i == region.begin / 8 + kMargin && past - i > kFar)
        i = past - 2 * kMargin;
      visit(region, i);
    }
  }
  return absl::OkStatus();
}

template <typename Kernel>
void RunItems(const void* argument, int64_t left_out) {
  // Several threads run in reverse order, to expose a kernel that relies on an
  // order.
  constexpr int64_t kThreads = 3;
  const auto& call =
      *static_cast<const reference::KernelCall<Kernel>*>(argument);
  for (int64_t thread = kThreads - 1; thread >= 0; --thread)
    call.kernel({thread, kThreads, call.count - left_out});
}

// A thread block whose threads run one after another between barriers.
template <typename State>
struct HostBlock {
  template <typename Step>
  void Each(Step step) {
    for (int thread = 0; thread < reference::kBlockThreads; ++thread)
      step(thread, states[thread]);
  }

  std::array<State, reference::kBlockThreads> states;
};

template <typename Kernel>
void RunTiles(const void* argument, int64_t left_out) {
  const auto& call =
      *static_cast<const reference::KernelCall<Kernel>*>(argument);
  const auto block = std::make_unique<HostBlock<typename Kernel::Thread>>();
  const auto shared = std::make_unique<typename Kernel::Shared>();
  // A GPU's shared memory is not initialised, so it is filled with garbage.
  std::memset(static_cast<void*>(shared.get()), 0xff, sizeof(*shared));
  for (int64_t tile = 0; tile < call.count - left_out; ++tile)
    call.kernel(*block, *shared, tile);
}

}  // namespace

device::AllocationOr HostDevice::AllocatePlain(size_t bytes) {
  auto allocation = std::make_unique<HostAllocation>(bytes, allocated_bytes_);
  if (allocation->data() == nullptr)
    return absl::ResourceExhaustedError("the host has no such memory");
  return allocation;
}

absl::Status HostDevice::Copy(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return absl::OkStatus();
}

absl::Status HostDevice::Fill(const device::Region* regions, size_t count) {
  return Sweep(regions, count, [](const device::Region& region, uint64_t i) {
    region.words[i] = device::InitialWord(region, i);
  });
}

absl::Status HostDevice::Inspect(const device::Region* regions, size_t count) {
  return Sweep(regions, count, device::InspectWord);
}

absl::Status HostDevice::Compute(const device::KernelLibrary& library,
                                 const char* kernel, int64_t /*blocks*/,
                                 const void* argument) {
#define TS_ITEMS(Kernel) \
  {reference::kKernelNameOf<reference::Kernel>, RunItems<reference::Kernel>},
#define TS_TILES(Kernel) \
  {reference::kKernelNameOf<reference::Kernel>, RunTiles<reference::Kernel>},
  static const std::map<std::string, void (*)(const void*, int64_t)> kKernels =
      {TS_ITEM_KERNELS(TS_ITEMS) TS_TILE_KERNELS(TS_TILES)};
  static const bool kIsCompiled =
      std::ranges::all_of(kKernels, [&](const auto& entry) {
        return std::strstr(library.ptx,
                           (".entry " + entry.first + "(").c_str()) != nullptr;
      });
  if (!kIsCompiled) return absl::InternalError("the PTX lacks a kernel");
  if (std::strcmp(kernel, reference::kKernelNameOf<reference::DigestKernel>) ==
      0)
    digested_ = const_cast<uint64_t*>(
        static_cast<const reference::DigestKernel*>(argument)->words);
  kKernels.at(kernel)(argument, options_.wrong_kernel == kernel ? 1 : 0);
  return absl::OkStatus();
}

absl::StatusOr<absl::Duration> HostDevice::Time(
    absl::Duration /*head_start*/, absl::FunctionRef<absl::Status()> enqueue) {
  clock_ = absl::ZeroDuration();
  TS_RETURN_IF_ERROR(enqueue());
  return clock_;
}

absl::StatusOr<device::DeviceMemory> HostDevice::Memory() {
  return device::DeviceMemory{
      options_.memory_bytes - std::min(allocated_bytes_, options_.memory_bytes),
      options_.memory_bytes};
}

}  // namespace tensorsift
