#ifndef TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_
#define TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_

#include <string>

#include <absl/status/statusor.h>

#include "engine/graph/engine.h"

namespace tensorsift {
// The versions of CUDA and cuDNN that this process has loaded. Fails when the
// parts of cuDNN come from more than one folder, or CUDA's runtime or NVRTC is
// missing.
absl::StatusOr<Environment> DescribeLibraries();

// "13.0" for 13000.
std::string CudaVersionText(int version);

// The one folder that all of cuDNN's libraries have come from so far. They load
// late and from any folder, and a mixture of two releases is an error.
absl::StatusOr<std::string> LoadedCudnnFolder();

// Whether the loaded cuDNN has no precompiled engines and no legacy functions.
bool IsJitOnly();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_
