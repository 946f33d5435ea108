#ifndef TENSORSIFT_ENGINE_CUDNN_CONVOLUTION_PLAN_H_
#define TENSORSIFT_ENGINE_CUDNN_CONVOLUTION_PLAN_H_

// One plan of a single convolution, made with the backend's API. Frontend 1.23
// cannot set the deprecated knobs, such as SPLIT_K, and programs still run
// plans that have them.

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include <absl/status/statusor.h>
#include <cudnn.h>

#include "engine/graph/graph.h"
#include "engine/graph/plan.h"

namespace tensorsift {

using BackendDescriptor =
    std::shared_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>>;

struct ConvolutionPlan {
  // Declines a graph that is anything but one convolution.
  static absl::StatusOr<ConvolutionPlan> Build(const Graph& graph,
                                               const EngineConfig& config,
                                               cudnnHandle_t handle);
  absl::Status Launch(cudnnHandle_t handle, const Bindings& bindings) const;

  // The plan comes last, after all that it refers to.
  std::vector<BackendDescriptor> descriptors;
  int64_t workspace_bytes = 0;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_CONVOLUTION_PLAN_H_
