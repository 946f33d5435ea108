// Launches a plan while other work is on the GPU, as in a real program.

#ifndef TENSORSIFT_ENGINE_DEVICE_CONTENTION_H_
#define TENSORSIFT_ENGINE_DEVICE_CONTENTION_H_

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "engine/device/gpu.h"
#include "engine/graph/plan.h"

namespace tensorsift::device {

// Implements the launch modes for which HasContention holds.
class Contention {
 public:
  // How many other streams run the same plan.
  static constexpr int kRivals = 2;

  // Queues the plan on the stream. `lane` is 0 for the launch that is checked,
  // and counts the rivals from 1. No two threads share a lane.
  using LaunchOn = absl::FunctionRef<absl::Status(int lane, CUstream stream,
                                                  const Bindings& bindings)>;

  explicit Contention(Gpu& gpu) : gpu_(gpu) {}

  // Returns kDeclined if the graph's launch mode needs a newer GPU, or copies
  // of buffers that are too large.
  absl::Status CheckPossible(const Graph& graph, int64_t workspace_bytes) const;

  // Queues the plan on the GPU's stream, in the graph's launch mode. That
  // stream then waits for all the other work.
  absl::Status Launch(const Graph& graph, int64_t workspace_bytes,
                      const Bindings& bindings, LaunchOn launch);

  // How one of the kernels of contention_kernels.cu is launched.
  struct KernelLaunch {
    const char* name;
    std::vector<const void*> arguments;  // Each points to an argument's value.
    int blocks = 1;
    int threads = 1;
    // Whether each block takes all the shared memory of its SM.
    bool fills_sm = false;
    // Whether it may start before the last kernel of its stream has ended.
    bool starts_early = false;
  };
  absl::Status Enqueue(KernelLaunch launch, CUstream stream);

 private:
  // Makes the rivals' streams, and at least `bytes` of scratch memory.
  absl::Status Reserve(int64_t bytes);
  absl::Status Wait(int64_t microseconds, CUstream stream);
  // Returns the bindings of each rival, whose outputs and workspace lie in the
  // scratch memory.
  std::vector<Bindings> BindRivals(const Graph& graph, int64_t workspace_bytes,
                                   const Bindings& bindings) const;
  absl::Status LaunchOnStreams(const std::vector<Bindings>& rivals,
                               const Bindings& bindings, LaunchOn launch);
  absl::Status LaunchFromThreads(const std::vector<Bindings>& rivals,
                                 const Bindings& bindings, LaunchOn launch);
  // Replaces the inputs with poison, and queues a kernel that puts them back.
  absl::Status WriteInputsLate(const Graph& graph, const Bindings& bindings);
  absl::Status HoldHalfOfTheSms();

  Gpu& gpu_;
  std::array<CUstream, kRivals> streams_{};
  std::vector<Release> release_streams_;
  std::unique_ptr<Allocation> scratch_;
  std::map<std::string, Gpu::Kernel> kernels_;
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_CONTENTION_H_
