// Copies buffers through the CUDA driver, and launches the kernel that scans
// them. What it allocates in CUDA lasts as long as the process, because CUDA
// may be gone by the time that a destructor would run.

#include "fuzz/recorder/program_stream.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "fuzz/recorder/link.h"
#include "fuzz/recorder/real_functions.h"

namespace tensorsift::recorder {

const char* ScanKernelPtx();  // The build generates it from scan_kernel.cu.

namespace {

// Pinned host memory that the GPU copies parameters into.
struct Slot {
  char* memory = nullptr;
  size_t capacity = 0;
  size_t bytes = 0;
  uint64_t call = 0;
  bool is_in_cuda_graph = false;  // If so, it is never reused.
};

struct Shared {
  std::mutex mutex;
  std::multimap<size_t, Slot*> free_slots;  // By capacity.
  std::set<uint64_t> captures;              // Those that report their replays.
  std::map<CUcontext, CUfunction> scan_kernels;
};

Shared& SharedState() {
  static auto* const kShared = new Shared;
  return *kShared;
}

// Returns a slot for this many bytes, or null if there is no memory.
Slot* TakeSlot(size_t bytes) {
  const size_t capacity = std::bit_ceil(std::max<size_t>(bytes, 4096));
  {
    const std::scoped_lock lock(SharedState().mutex);
    if (const auto free = SharedState().free_slots.extract(capacity))
      return free.mapped();
  }
  // By default CUDA forbids this allocation while any stream is being captured.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  TS_REAL(cuThreadExchangeStreamCaptureMode)(&mode);
  void* memory = nullptr;
  const CUresult result = TS_REAL(cuMemHostAlloc)(
      &memory, capacity, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  TS_REAL(cuThreadExchangeStreamCaptureMode)(&mode);
  if (result != CUDA_SUCCESS) return nullptr;
  return new Slot{static_cast<char*>(memory), capacity};
}

void GiveBack(Slot* slot) {
  const std::scoped_lock lock(SharedState().mutex);
  SharedState().free_slots.emplace(slot->capacity, slot);
}

// CUDA calls this and SendReplay on a thread of its own, where no function of
// CUDA may be called.
void SendSlot(void* argument) {
  auto* slot = static_cast<Slot*>(argument);
  Send({Kind::kParameters, slot->call}, {{slot->memory, slot->bytes}});
  if (!slot->is_in_cuda_graph) GiveBack(slot);
}

void SendReplay(void* capture) {
  Send({.kind = Kind::kReplayed, .capture = std::bit_cast<uint64_t>(capture)});
}

// Returns the kernel for the current context, or null.
CUfunction ScanKernel() {
  CUcontext context = nullptr;
  TS_REAL(cuCtxGetCurrent)(&context);
  std::unique_lock lock(SharedState().mutex);
  if (CUfunction loaded = SharedState().scan_kernels[context]) return loaded;
  // Loading waits for the GPU, and so for SendSlot, which needs the mutex.
  lock.unlock();
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  if (TS_REAL(cuModuleLoadData)(&module, ScanKernelPtx()) == CUDA_SUCCESS)
    TS_REAL(cuModuleGetFunction)(&kernel, module, "ScanForNonFinite");
  lock.lock();
  return SharedState().scan_kernels[context] = kernel;
}

CUdeviceptr OnGpu(const void* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

}  // namespace

ProgramStream::ProgramStream(CUstream stream) : stream_(stream) {
  // Every driver since CUDA 12 has this version of the function.
  using GetCaptureInfo = CUresult(CUstream, CUstreamCaptureStatus*, cuuint64_t*,
                                  CUgraph*, const CUgraphNode**, size_t*);
  static std::atomic<void*> cache;
  auto* get_info =
      CachedRealFunction<GetCaptureInfo>(cache, "cuStreamGetCaptureInfo_v2");
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  if (get_info != nullptr &&
      get_info(stream, &status, &id, nullptr, nullptr, nullptr) ==
          CUDA_SUCCESS &&
      status != CU_STREAM_CAPTURE_STATUS_NONE)
    capture_ = id + 1;
}

bool ProgramStream::AddToGraph(
    CUgraph graph, const std::function<void(const ProgramStream&)>& add) {
  // These IDs count down, so that they never meet CUDA's.
  static std::atomic<uint64_t> last_id = UINT64_MAX;
  CUstream own = nullptr;
  if (TS_REAL(cuStreamBeginCaptureToGraph) == nullptr ||
      TS_REAL(cuStreamCreate)(&own, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
    return false;
  const std::unique_ptr<CUstream_st, decltype(&cuStreamDestroy)> owner(
      own, TS_REAL(cuStreamDestroy));
  if (TS_REAL(cuStreamBeginCaptureToGraph)(own, graph, nullptr, nullptr, 0,
                                           CU_STREAM_CAPTURE_MODE_RELAXED) !=
      CUDA_SUCCESS)
    return false;
  ProgramStream stream(own);
  stream.capture_ = --last_id;
  add(stream);
  return TS_REAL(cuStreamEndCapture)(own, &graph) == CUDA_SUCCESS;
}

void ProgramStream::ReportReplays() const {
  if (capture_ == 0) return;
  if (const std::scoped_lock lock(SharedState().mutex);
      !SharedState().captures.insert(capture_).second)
    return;
  TS_REAL(cuLaunchHostFunc)(stream_, SendReplay,
                            std::bit_cast<void*>(capture_));
}

void ProgramStream::SendParametersLater(
    uint64_t call, const std::vector<PlacedBuffer>& parameters) const {
  size_t bytes = 0;
  for (const auto& [buffer, address] : parameters) bytes += buffer.bytes;
  Slot* slot = TakeSlot(bytes);
  if (slot == nullptr) return;
  *slot = {slot->memory, slot->capacity, bytes, call, capture_ != 0};
  char* to = slot->memory;
  for (const auto& [buffer, address] : parameters) {
    if (buffer.role == Buffer::Role::kHostParameter) {
      std::memcpy(to, address, buffer.bytes);
    } else if (TS_REAL(cuMemcpyAsync)(OnGpu(to), OnGpu(address), buffer.bytes,
                                      stream_) != CUDA_SUCCESS) {
      return;
    }
    to += buffer.bytes;
  }
  TS_REAL(cuLaunchHostFunc)(stream_, SendSlot, slot);
}

std::optional<std::string> ProgramStream::Read(
    const PlacedBuffer& placed) const {
  const auto& [buffer, address] = placed;
  if (buffer.role == Buffer::Role::kHostParameter)
    return std::string(static_cast<const char*>(address), buffer.bytes);
  std::string bytes(buffer.bytes, '\0');
  if (TS_REAL(cuMemcpyAsync)(OnGpu(bytes.data()), OnGpu(address), bytes.size(),
                             stream_) != CUDA_SUCCESS ||
      TS_REAL(cuStreamSynchronize)(stream_) != CUDA_SUCCESS)
    return std::nullopt;
  return bytes;
}

std::optional<size_t> ProgramStream::FindNonFinite(
    const std::vector<PlacedBuffer>& buffers, Buffer::Role role) const {
  constexpr int64_t kThreads = 256;
  constexpr int64_t kMostBlocks = 4096;
  CUfunction kernel = ScanKernel();
  Slot* slot = TakeSlot(buffers.size() * sizeof(uint32_t));
  if (kernel == nullptr || slot == nullptr) return std::nullopt;
  auto* flags = reinterpret_cast<uint32_t*>(slot->memory);
  bool works = true;
  for (size_t i = 0; i < buffers.size(); ++i) {
    auto [buffer, address] = buffers[i];
    uint32_t* found = &(flags[i] = 0);
    if (buffer.role != role || buffer.walk.elements == 0 ||
        buffer.is_overwritten)
      continue;
    std::array<void*, 3> arguments = {static_cast<void*>(&address),
                                      &buffer.walk, static_cast<void*>(&found)};
    const int64_t blocks =
        std::min(buffer.walk.elements / kThreads + 1, kMostBlocks);
    works &= TS_REAL(cuLaunchKernel)(kernel, blocks, 1, 1, kThreads, 1, 1, 0,
                                     stream_, arguments.data(),
                                     nullptr) == CUDA_SUCCESS;
  }
  works &= TS_REAL(cuStreamSynchronize)(stream_) == CUDA_SUCCESS;
  const size_t first = std::find(flags, flags + buffers.size(), 1) - flags;
  GiveBack(slot);
  return works ? std::optional(first) : std::nullopt;
}

}  // namespace tensorsift::recorder
