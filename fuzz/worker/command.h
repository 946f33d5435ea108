// Chooses the program, the flags and the environment with which a worker
// starts.

#ifndef TENSORSIFT_FUZZ_WORKER_COMMAND_H_
#define TENSORSIFT_FUZZ_WORKER_COMMAND_H_

#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "engine/graph/executor.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/options.h"

namespace tensorsift::worker {

// Returns the environment variables that give a child process the cuDNN, the
// frontend and the GPU of these options.
absl::StatusOr<std::map<std::string, std::string>> VariablesFor(
    const WorkerOptions& options);

// Returns the command that starts the worker. Fails as not found if the library
// or the sanitizer is not installed.
absl::StatusOr<sys::Command> CommandOf(const WorkerOptions& options);

// Fails if a worker has loaded another cuDNN than the one that the options
// name.
absl::Status CheckLoadedLibrary(const WorkerOptions& options,
                                const Environment& found);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_COMMAND_H_
