// Queues the rival launches, the late producer and the kernel that holds SMs,
// and orders their streams around the plan's.

#include "engine/device/contention.h"

#include <bit>
#include <future>
#include <latch>
#include <thread>

#include "engine/device/contention_kernels.h"
#include "engine/device/embedded.h"
#include "engine/device/placement.h"
#include "engine/graph/executor.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/topology.h"

namespace tensorsift::device {

namespace {

// A copy in the scratch memory is as well aligned as any buffer can ask for.
constexpr size_t kCopyAlignment = 1024;

// Returns the size of each buffer of this role, by the index of its tensor.
std::map<int, int64_t> BuffersWith(Role role, const Graph& graph) {
  const Topology topology(graph);
  std::map<int, int64_t> bytes;
  for (const Tensor* tensor : topology.TensorsWith(role)) {
    if (!tensor->by_value)
      bytes[topology.IndexOf(*tensor)] = SpanBytes(*tensor);
  }
  return bytes;
}

double ScratchBytes(const Graph& graph, int64_t workspace_bytes) {
  const LaunchMode mode = graph.usage.launch;
  if (mode == LaunchMode::kBusySms) return 0;
  const bool has_rivals = mode != LaunchMode::kLateInputs;
  double bytes = 2 * kCopyAlignment;
  for (const auto [tensor, span] :
       BuffersWith(has_rivals ? Role::kOutput : Role::kInput, graph))
    bytes += static_cast<double>(span) + kCopyAlignment;
  return has_rivals ? Contention::kRivals *
                          (bytes + static_cast<double>(workspace_bytes))
                    : bytes;
}

// Hands out consecutive parts of the scratch memory.
class ScratchParts {
 public:
  explicit ScratchParts(const Allocation& scratch)
      : next_(std::bit_cast<size_t>(scratch.data())) {}

  char* Take(int64_t bytes) {
    const size_t start = RoundUp(next_, kCopyAlignment);
    next_ = start + bytes;
    return std::bit_cast<char*>(start);
  }

 private:
  size_t next_;
};

}  // namespace

absl::Status Contention::CheckPossible(const Graph& graph,
                                       int64_t workspace_bytes) const {
  constexpr int kHopper = 90;
  constexpr double kMostScratchBytes = 0x1p28;
  if (!HasContention(graph.usage.launch)) return absl::OkStatus();
  if (gpu_.sm() < kHopper)
    return {kDeclined, "this way of launching needs Hopper or a later GPU"};
  if (ScratchBytes(graph, workspace_bytes) > kMostScratchBytes ||
      BuffersWith(Role::kInput, graph).size() > LateCopies::kMost)
    return {kDeclined,
            "the buffers are too many or too large for this way of launching, "
            "which copies them"};
  return absl::OkStatus();
}

absl::Status Contention::Launch(const Graph& graph, int64_t workspace_bytes,
                                const Bindings& bindings, LaunchOn launch) {
  const LaunchMode mode = graph.usage.launch;
  if (!HasContention(mode)) return launch(0, gpu_.stream(), bindings);
  TS_RETURN_IF_ERROR(
      Reserve(static_cast<int64_t>(ScratchBytes(graph, workspace_bytes))));
  if (mode == LaunchMode::kLateInputs) {
    TS_RETURN_IF_ERROR(WriteInputsLate(graph, bindings));
    return launch(0, gpu_.stream(), bindings);
  }
  // All streams wait for one kernel, so that their work starts together.
  TS_RETURN_IF_ERROR(Wait(500, gpu_.stream()));
  for (CUstream stream : streams_)
    TS_RETURN_IF_ERROR(gpu_.Join(gpu_.stream(), stream));
  absl::Status status;
  if (mode == LaunchMode::kBusySms) {
    TS_RETURN_IF_ERROR(HoldHalfOfTheSms());
    status = launch(0, gpu_.stream(), bindings);
  } else {
    const std::vector<Bindings> rivals =
        BindRivals(graph, workspace_bytes, bindings);
    status = mode == LaunchMode::kStreams
                 ? LaunchOnStreams(rivals, bindings, launch)
                 : LaunchFromThreads(rivals, bindings, launch);
  }
  for (CUstream stream : streams_)
    TS_RETURN_IF_ERROR(gpu_.Join(stream, gpu_.stream()));
  return status;
}

absl::Status Contention::Reserve(int64_t bytes) {
  const Driver& driver = gpu_.driver();
  for (CUstream& stream : streams_) {
    if (stream != nullptr) continue;
    TS_RETURN_IF_ERROR(
        driver.Check(driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING),
                     "make a stream"));
    release_streams_.emplace_back(
        [&driver, stream] { driver.cuStreamDestroy(stream); });
  }
  if (scratch_ != nullptr && std::ssize(*scratch_) >= bytes)
    return absl::OkStatus();
  // Kernels that are already queued may use the old memory.
  TS_RETURN_IF_ERROR(gpu_.Synchronize());
  TS_ASSIGN_OR_RETURN(scratch_,
                      gpu_.AllocatePlain(std::bit_ceil(bytes + kPageBytes)));
  return absl::OkStatus();
}

absl::Status Contention::Enqueue(KernelLaunch launch, CUstream stream) {
  constexpr const char* kAction = "launch a kernel beside the plan";
  const Driver& driver = gpu_.driver();
  Gpu::Kernel& kernel = kernels_[launch.name];
  const int most_shared_bytes =
      gpu_.Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  if (kernel.function == nullptr) {
    TS_ASSIGN_OR_RETURN(kernel, gpu_.LoadKernel(ContentionPtx(), launch.name));
    TS_RETURN_IF_ERROR(driver.Check(
        driver.cuFuncSetAttribute(
            kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            most_shared_bytes),
        kAction));
  }
  CUlaunchAttribute early{
      .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{
      .gridDimX = static_cast<unsigned>(launch.blocks),
      .gridDimY = 1,
      .gridDimZ = 1,
      .blockDimX = static_cast<unsigned>(launch.threads),
      .blockDimY = 1,
      .blockDimZ = 1,
      .sharedMemBytes =
          static_cast<unsigned>(launch.fills_sm ? most_shared_bytes : 0),
      .hStream = stream,
      .attrs = &early,
      .numAttrs = launch.starts_early ? 1U : 0U};
  return driver.Check(driver.cuLaunchKernelEx(
                          &config, kernel.function,
                          const_cast<void**>(launch.arguments.data()), nullptr),
                      kAction);
}

absl::Status Contention::Wait(int64_t microseconds, CUstream stream) {
  const int64_t nanoseconds = 1000 * microseconds;
  return Enqueue({"Wait", {&nanoseconds}}, stream);
}

std::vector<Bindings> Contention::BindRivals(const Graph& graph,
                                             int64_t workspace_bytes,
                                             const Bindings& bindings) const {
  ScratchParts scratch(*scratch_);
  std::vector<Bindings> rivals(kRivals, bindings);
  for (Bindings& rival : rivals) {
    for (const auto [tensor, bytes] : BuffersWith(Role::kOutput, graph))
      rival.tensors[tensor] = scratch.Take(bytes);
    rival.workspace = scratch.Take(workspace_bytes);
  }
  return rivals;
}

absl::Status Contention::LaunchOnStreams(const std::vector<Bindings>& rivals,
                                         const Bindings& bindings,
                                         LaunchOn launch) {
  const auto launch_rivals = [&] {
    for (int i = 0; i < kRivals; ++i)
      TS_RETURN_IF_ERROR(launch(i + 1, streams_.at(i), rivals[i]));
    return absl::OkStatus();
  };
  TS_RETURN_IF_ERROR(launch_rivals());
  TS_RETURN_IF_ERROR(launch(0, gpu_.stream(), bindings));
  return launch_rivals();
}

absl::Status Contention::LaunchFromThreads(const std::vector<Bindings>& rivals,
                                           const Bindings& bindings,
                                           LaunchOn launch) {
  // The checked launch comes when every rival has made its first.
  constexpr int kLaunches = 6;
  std::latch begun(kRivals);
  const auto launch_rival = [&](int i) {
    absl::Status status = gpu_.EnterContext();
    for (int count = 0; count < kLaunches; ++count) {
      if (status.ok()) status = launch(i + 1, streams_.at(i), rivals[i]);
      if (count == 0) begun.count_down();
    }
    return status;
  };
  std::array<std::future<absl::Status>, kRivals> threads;
  for (int i = 0; i < kRivals; ++i)
    threads.at(i) = std::async(std::launch::async, launch_rival, i);
  while (!begun.try_wait()) std::this_thread::yield();
  absl::Status status = launch(0, gpu_.stream(), bindings);
  for (std::future<absl::Status>& thread : threads) status.Update(thread.get());
  return status;
}

absl::Status Contention::WriteInputsLate(const Graph& graph,
                                         const Bindings& bindings) {
  const Driver& driver = gpu_.driver();
  ScratchParts scratch(*scratch_);
  LateCopies copies{};
  for (const auto [tensor, bytes] : BuffersWith(Role::kInput, graph)) {
    char* const input = static_cast<char*>(bindings.tensors[tensor]);
    char* const kept = scratch.Take(bytes);
    TS_RETURN_IF_ERROR(gpu_.Copy(kept, input, bytes));
    // Integers may be lengths or offsets, so their poison is a harmless 0.
    TS_RETURN_IF_ERROR(driver.Check(
        driver.cuMemsetD8Async(std::bit_cast<CUdeviceptr>(input),
                               IsFloat(graph.tensors[tensor].type) ? 0xff : 0,
                               bytes, gpu_.stream()),
        "poison an input"));
    copies.from[copies.count] = kept;
    copies.to[copies.count] = input;
    copies.bytes[copies.count++] = bytes;
  }
  return Enqueue({"WriteLate", {&copies}, /*blocks=*/64, /*threads=*/256},
                 gpu_.stream());
}

absl::Status Contention::HoldHalfOfTheSms() {
  const int64_t nanoseconds = 1'000'000;
  TS_RETURN_IF_ERROR(Enqueue(
      {.name = "Wait",
       .arguments = {&nanoseconds},
       .blocks = gpu_.Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) / 2,
       .threads = 1024,
       .fills_sm = true},
      streams_.front()));
  // The plan must find those SMs taken already.
  return Wait(50, gpu_.stream());
}

}  // namespace tensorsift::device
