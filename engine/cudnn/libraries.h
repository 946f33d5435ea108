// Reports which cuDNN and CUDA libraries this process has loaded.

#ifndef TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_
#define TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_

#include <string>

#include <absl/status/statusor.h>

#include "engine/graph/executor.h"

namespace tensorsift::cudnn {
// Returns the versions of CUDA and cuDNN that this process has loaded. Fails
// when the parts of cuDNN come from more than one folder, or CUDA's runtime or
// NVRTC is missing.
absl::StatusOr<Environment> DescribeLibraries();

// Formats one of CUDA's version numbers, such as 13000 as "13.0".
std::string CudaVersionText(int version);

// Returns the folder from which all of cuDNN's libraries have been loaded so
// far. cuDNN loads its parts on demand and from any folder, and this fails once
// they come from two.
absl::StatusOr<std::string> LoadedCudnnFolder();

// Returns whether the loaded cuDNN is the JIT-only configuration, which has no
// precompiled engines and no legacy functions.
bool IsJitOnly();
// Whether the loaded cuDNN's folder has a part, such as "adv" for
// libcudnn_adv.so.9.
bool HasCudnnPart(absl::string_view part);

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_
