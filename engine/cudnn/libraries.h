#ifndef TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_
#define TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_

#include <string>

#include <absl/status/statusor.h>

#include "engine/graph/engine.h"

namespace tensorsift {
// The versions of CUDA and cuDNN that this process has loaded. Fails when the
// parts of cuDNN come from more than one folder.
absl::StatusOr<Environment> DescribeLibraries();

// "13.0" for 13000.
std::string CudaVersionText(int version);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_LIBRARIES_H_
