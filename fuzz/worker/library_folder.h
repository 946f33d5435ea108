#ifndef TENSORSIFT_FUZZ_WORKER_LIBRARY_FOLDER_H_
#define TENSORSIFT_FUZZ_WORKER_LIBRARY_FOLDER_H_

#include <array>
#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "fuzz/system/files.h"

namespace tensorsift {

// All that the JIT-only configuration has.
inline constexpr std::array kJitLibraries = {
    "libcudnn.so.9", "libcudnn_graph.so.9",
    "libcudnn_engines_runtime_compiled.so.9"};

// The Python package lists the folders of its environment's libraries in this
// variable, as LD_LIBRARY_PATH would.
inline constexpr const char* kPythonLibrariesVariable =
    "TENSORSIFT_LIBRARY_PATH";

// Where libcudnn.so.9 really lies, given that folder or the one above it.
absl::StatusOr<Path> LibraryFolder(const Path& folder);

// Whether a worker with this folder, or else with this process's environment,
// runs the JIT-only configuration.
bool RunsJitOnly(const Path& folder);

// Variables that make a program load the cuDNN in `folder`. None if that is
// empty.
absl::StatusOr<std::map<std::string, std::string>> CudnnVariables(
    const Path& folder);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_LIBRARY_FOLDER_H_
