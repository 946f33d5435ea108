// Which cudnn-frontend a worker has. It is a header library, so each release
// needs a worker of its own.

#ifndef TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_
#define TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_

#include <string>

#include <absl/strings/string_view.h>

#include "fuzz/system/files.h"

namespace tensorsift {

// Names the frontend for a process and all that it starts: "pinned", or what
// follows "tensorsift_worker-" in a worker's name.
inline constexpr const char* kFrontendVariable = "TENSORSIFT_FRONTEND";
inline constexpr const char* kPinnedFrontend = "pinned";
// Makes a worker print the versions of its frontend and of cuDNN, and end.
inline constexpr const char* kVersionsFlag = "--versions";

// It need not exist.
Path WorkerWith(absl::string_view frontend);

// The name of the frontend that tensorsift_worker has if `version` is that
// one's, and otherwise `version`.
std::string FrontendNamed(const std::string& version);

// Of the cuDNN in this folder, or of the default. Empty if no worker can load
// it.
std::string CudnnVersionIn(const Path& cudnn);

// The one that the variable names. Without it, the one that programs use with
// the cuDNN in `cudnn`, which is empty for the default.
std::string FrontendFor(const Path& cudnn);

// Makes it the variable's value, unless the user has chosen another or there is
// no such worker. Call it before any thread starts.
void PreferFrontend(const std::string& frontend);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_
