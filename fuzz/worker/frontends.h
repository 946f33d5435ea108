// Chooses the release of cudnn-frontend that a worker has. The frontend is a
// header library, so each release needs a worker program of its own.

#ifndef TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_
#define TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_

#include <string>

#include <absl/strings/string_view.h>

#include "engine/graph/platform.h"
#include "fuzz/system/files.h"

namespace tensorsift::worker {

// The environment variable that chooses the frontend when no option does. It
// holds a frontend's name: kPinnedFrontend, or what follows
// "tensorsift_worker-" in the name of a worker program.
inline constexpr const char* kFrontendVariable = "TENSORSIFT_FRONTEND";
// The name of the frontend that tensorsift_worker itself is built with.
inline constexpr const char* kPinnedFrontend = "pinned";
// The flag that makes a worker print the versions of its frontend, cuDNN and
// CUDA, and exit.
inline constexpr const char* kVersionsFlag = "--versions";

// Returns the path of the worker program for the frontend of this name. The
// program need not exist.
sys::Path WorkerWith(absl::string_view frontend);

// Returns the name of the frontend with this version: kPinnedFrontend if
// tensorsift_worker has that version, and otherwise the version itself.
std::string FrontendNamed(const std::string& version);

// Returns the name of the frontend that is most like this version, among those
// that have a worker here: that version, or else the newest before it, or else
// the oldest.
std::string NearestFrontend(const std::string& version);

struct CudnnBuild {
  std::string version;  // Empty if no worker can load the library.
  int cuda_major = 0;   // The major version of CUDA that it is built for.
};

// Asks a worker about the cuDNN in this folder, or about the default one if the
// path is empty.
CudnnBuild CudnnBuildIn(const sys::Path& cudnn);

// Returns the version of the frontend that this release of cuDNN gets by
// default.
std::string UsualFrontendOf(const Version& cudnn);

// Returns the name of the frontend to use: `chosen`, or else the one in
// kFrontendVariable, or else the one that programs use with the cuDNN in the
// folder `cudnn`. An empty path means the default cuDNN.
std::string FrontendFor(const sys::Path& cudnn, const std::string& chosen = "");

// Sets `chosen` to `frontend`, unless `chosen` or kFrontendVariable already
// names a frontend or there is no worker for this one.
void PreferFrontend(const std::string& frontend, std::string& chosen);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_FRONTENDS_H_
