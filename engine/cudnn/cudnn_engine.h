

#ifndef TENSORSIFT_ENGINE_CUDNN_CUDNN_ENGINE_H_
#define TENSORSIFT_ENGINE_CUDNN_CUDNN_ENGINE_H_

#include <cstdint>
#include <memory>
#include <string>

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

// The versions of the frontend, of cuDNN and of the CUDA that cuDNN is built
// for, as in "1.35.1 9.29.0 13". It does not touch the GPU.
std::string LibraryVersions();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_CUDNN_ENGINE_H_
