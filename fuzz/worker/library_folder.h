// Finds cuDNN's shared libraries in a folder, and sets up the environment in
// which a program loads them instead of the default cuDNN.

#ifndef TENSORSIFT_FUZZ_WORKER_LIBRARY_FOLDER_H_
#define TENSORSIFT_FUZZ_WORKER_LIBRARY_FOLDER_H_

#include <array>
#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "fuzz/system/files.h"

namespace tensorsift::worker {

// The only libraries that cuDNN's JIT-only configuration has.
inline constexpr std::array kJitLibraries = {
    "libcudnn.so.9", "libcudnn_graph.so.9",
    "libcudnn_engines_runtime_compiled.so.9"};

// The variable in which tensorsift's Python package lists the library folders
// of its Python environment, in the format of LD_LIBRARY_PATH.
inline constexpr const char* kPythonLibrariesVariable =
    "TENSORSIFT_LIBRARY_PATH";

// Returns the folder that holds libcudnn.so.9, with links resolved. The library
// is looked for in `folder` and in its lib and lib64.
absl::StatusOr<sys::Path> LibraryFolder(const sys::Path& folder);

// Whether a worker runs cuDNN's JIT-only configuration when it is given this
// folder. An empty `folder` stands for the default cuDNN.
bool RunsJitOnly(const sys::Path& folder);

// Returns the environment variables that make a program load the cuDNN in
// `folder`. If `folder` is empty, they only add the libraries of the Python
// environment, if there is one.
absl::StatusOr<std::map<std::string, std::string>> CudnnVariables(
    const sys::Path& folder);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_LIBRARY_FOLDER_H_
