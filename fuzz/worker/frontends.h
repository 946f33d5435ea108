// Which cudnn-frontend a worker has. It is a header library, so each release
// needs a worker of its own.

#ifndef TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_
#define TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_

#include <string>

#include <absl/strings/string_view.h>

#include "engine/graph/platform.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Names the frontend for a process and all that it starts: "pinned", or what
// follows "tensorsift_worker-" in a worker's name.
inline constexpr const char* kFrontendVariable = "TENSORSIFT_FRONTEND";
inline constexpr const char* kPinnedFrontend = "pinned";
// Makes a worker print the versions of its frontend, of cuDNN and of CUDA, and
// end.
inline constexpr const char* kVersionsFlag = "--versions";

// It need not exist.
Path WorkerWith(absl::string_view frontend);

// The name of the frontend that tensorsift_worker has if `version` is that
// one's, and otherwise `version`.
std::string FrontendNamed(const std::string& version);

struct CudnnBuild {
  std::string version;  // Empty if no worker can load the library.
  int cuda_major = 0;   // The CUDA that it is built for.
};

// Describes the cuDNN in this folder, or the default one.
CudnnBuild CudnnBuildIn(const Path& cudnn);

// The version of the frontend that this release of cuDNN gets by default.
std::string UsualFrontendOf(const Version& cudnn);

// The one that the variable names. Without it, the one that programs use with
// the cuDNN in `cudnn`, which is empty for the default.
std::string FrontendFor(const Path& cudnn);

// Makes it the variable's value, unless the user has chosen another or there is
// no such worker. Call it before any thread starts.
void PreferFrontend(const std::string& frontend);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_
