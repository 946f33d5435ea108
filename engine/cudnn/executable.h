// Launches a built plan in the way that a case asks for: directly, twice,
// through a CUDA graph, or after copying or serializing it.

#ifndef TENSORSIFT_ENGINE_CUDNN_EXECUTABLE_H_
#define TENSORSIFT_ENGINE_CUDNN_EXECUTABLE_H_

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/cudnn/life_cycle.h"
#include "engine/graph/lowered.h"
#include "engine/graph/plan.h"

namespace tensorsift::cudnn {

using CudaGraph = std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)>;

// Queues the CUDA graph on the handle's stream.
absl::Status LaunchCudaGraph(const CudaGraph& graph, cudnnHandle_t handle);

// A built plan, together with all that its way of launching needs.
class Executable {
 public:
  // Stands for the plan that the frontend's build_plans chooses, which has no
  // index.
  static constexpr int64_t kFrontendsChoice = -1;

  // Returns kDeclined if the case asks for a way of use that the plan does not
  // claim to support.
  static absl::StatusOr<Executable> Make(const FeGraph& graph, int64_t index,
                                         const Graph& source,
                                         cudnnHandle_t handle);

  absl::StatusOr<int64_t> WorkspaceBytes(cudnnHandle_t handle) const;
  absl::Status Launch(cudnnHandle_t handle, const Bindings& bindings) const;
  // Makes the CUDA graph that Launch would launch.
  absl::StatusOr<CudaGraph> Record(cudnnHandle_t handle,
                                   const Bindings& bindings) const;

 private:
  using Pointers = std::unordered_map<int64_t, void*>;

  static Pointers PointersOf(const Bindings& bindings);
  absl::Status ApplyTransfer(Transfer transfer, cudnnHandle_t handle);
  absl::Status AllocatePlaceholderBuffer(const Graph& source);
  absl::Status Execute(cudnnHandle_t handle, Pointers pointers,
                       void* workspace) const;
  absl::Status Capture(cudnnHandle_t handle, const Pointers& pointers,
                       void* workspace, cudaGraph_t& captured) const;
  absl::Status Populate(cudnnHandle_t handle, Pointers pointers,
                        void* workspace, cudaGraph_t& populated) const;

  FeGraph graph_;
  int64_t index_ = 0;
  // The workspace's size for the shapes that the plan was built with, before
  // any override.
  int64_t workspace_bytes_ = 0;
  ShapeOverrides overrides_;
  std::vector<int64_t> override_uids_;
  LaunchMode launch_ = LaunchMode::kDirect;
  // The error from reading the serialized plan back. cuDNN had accepted the
  // plan by then, so the error is reported as a failed launch.
  absl::Status transfer_error_;
  // Allocations that overwrite the memory of the destroyed original graph, so
  // that a dangling pointer in its copy shows.
  std::vector<std::string> reused_memory_;
  // The GPU memory that a CUDA graph is first populated with, before it is
  // updated to the real buffers.
  std::shared_ptr<void> placeholder_buffer_;
  std::vector<int64_t> device_uids_;
};

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_EXECUTABLE_H_
