

#ifndef TENSORSIFT_ENGINE_CUDNN_CUDNN_ENGINE_H_
#define TENSORSIFT_ENGINE_CUDNN_CUDNN_ENGINE_H_

#include <cstdint>
#include <memory>

#include <absl/status/statusor.h>

#include "engine/graph/engine.h"

namespace tensorsift {
enum class DeviceUse : uint8_t {
  kGpuIfPresent,
  kProfileOnly,       // Plans for an H200, and never touches a GPU.
  kGpuNamingKernels,  // As the first, and results name their kernels.
};

// Without a GPU the engine plans against the H200 profile and builds nothing.
absl::StatusOr<std::unique_ptr<Engine>> OpenCudnnEngine(DeviceUse use);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_CUDNN_ENGINE_H_
