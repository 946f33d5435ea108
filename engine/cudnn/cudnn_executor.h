// Opens the executor that plans and runs graphs on the cuDNN that this process
// has loaded.

#ifndef TENSORSIFT_ENGINE_CUDNN_CUDNN_EXECUTOR_H_
#define TENSORSIFT_ENGINE_CUDNN_CUDNN_EXECUTOR_H_

#include <cstdint>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "engine/graph/executor.h"

namespace tensorsift::cudnn {
enum class DeviceUse : uint8_t {
  kGpuIfPresent,
  // Plans for the chosen GPU profile, and never touches a GPU.
  kProfileOnly,
  // Like kGpuIfPresent, and each result also lists the kernels that it
  // launched.
  kGpuNamingKernels,
};

// Without a GPU, the executor plans for the chosen GPU profile and cannot build
// plans.
absl::StatusOr<std::unique_ptr<Executor>> OpenCudnnExecutor(DeviceUse use);

// Returns the versions of the frontend, of cuDNN and of the CUDA that cuDNN is
// built for, as in "1.35.1 9.29.0 13". It does not touch the GPU.
std::string LibraryVersions();

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_CUDNN_EXECUTOR_H_
