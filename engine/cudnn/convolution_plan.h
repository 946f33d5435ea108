// Builds one plan of a single convolution through cuDNN's backend API. Frontend
// 1.23 cannot set the deprecated knobs, such as SPLIT_K, and programs still run
// plans that have them.

#ifndef TENSORSIFT_ENGINE_CUDNN_CONVOLUTION_PLAN_H_
#define TENSORSIFT_ENGINE_CUDNN_CONVOLUTION_PLAN_H_

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include <absl/status/statusor.h>
#include <cudnn.h>

#include "engine/graph/graph.h"
#include "engine/graph/plan.h"

namespace tensorsift::cudnn {

using BackendDescriptor =
    std::shared_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>>;

struct ConvolutionPlan {
  // Returns kDeclined unless the graph is exactly one convolution.
  static absl::StatusOr<ConvolutionPlan> Build(const Graph& graph,
                                               const EngineConfig& config,
                                               cudnnHandle_t handle);
  absl::Status Launch(cudnnHandle_t handle, const Bindings& bindings) const;

  // The execution plan's descriptor is last, after all descriptors that it
  // refers to.
  std::vector<BackendDescriptor> descriptors;
  int64_t workspace_bytes = 0;
};

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_CONVOLUTION_PLAN_H_
