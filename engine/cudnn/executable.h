#ifndef TENSORSIFT_ENGINE_CUDNN_EXECUTABLE_H_
#define TENSORSIFT_ENGINE_CUDNN_EXECUTABLE_H_

// Only the unity build includes this.

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/cudnn/life_cycle.h"
#include "engine/graph/lowered.h"
#include "engine/graph/plan.h"

namespace tensorsift {

// A built plan, handed over and launched as a graph's usage says.
class Executable {
 public:
  // In place of an index: the plan that build_plans has chosen.
  static constexpr int64_t kOwnChoice = -1;

  // Declines a usage that the plan does not claim to support.
  static absl::StatusOr<Executable> Make(const FeGraph& graph, int64_t index,
                                         const Graph& source,
                                         cudnnHandle_t handle);

  absl::StatusOr<int64_t> WorkspaceBytes(cudnnHandle_t handle) const;
  absl::Status Launch(cudnnHandle_t handle, const Bindings& bindings) const;

 private:
  using Pointers = std::unordered_map<int64_t, void*>;

  absl::Status Hand(Transfer transfer, cudnnHandle_t handle);
  absl::Status PrepareDecoy(const Graph& source);
  absl::Status Execute(cudnnHandle_t handle, Pointers pointers,
                       void* workspace) const;
  absl::Status Capture(cudnnHandle_t handle, const Pointers& pointers,
                       void* workspace, cudaGraph_t& captured) const;
  absl::Status Populate(cudnnHandle_t handle, Pointers pointers,
                        void* workspace, cudaGraph_t& populated) const;

  FeGraph graph_;
  int64_t index_ = 0;
  int64_t workspace_bytes_ = 0;  // At the declared shapes.
  ShapeOverrides overrides_;
  std::vector<int64_t> override_uids_;
  LaunchMode launch_ = LaunchMode::kDirect;
  absl::Status broken_;  // By the transfer, after the plan was accepted.
  // What the application has allocated since it destroyed the original.
  std::vector<std::string> reused_memory_;
  std::shared_ptr<void>
      decoy_;  // What a CUDA graph points at before its update.
  std::vector<int64_t> device_uids_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_EXECUTABLE_H_
