// The ways of compiling MLIR to PTX that need other programs or stored files,
// and the choice among them that MLIR's workers make.

#ifndef TENSORSIFT_FUZZ_WORKER_COMPILERS_H_
#define TENSORSIFT_FUZZ_WORKER_COMPILERS_H_

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/mlir/compiler.h"
#include "fuzz/system/files.h"

namespace tensorsift::worker {

// Returns a compiler that runs this mlir-opt as a child process, and also the
// mlir-translate and llc in the same folder if they exist.
mlir::CompilerOr OpenToolCompiler(const sys::Path& mlir_opt);

// Runs a compiler tool and returns what it printed. Fails as kCrashed if a
// signal ends the tool, and as kDeclined if it prints an error or exits with
// one.
absl::StatusOr<std::string> RunTool(const std::vector<std::string>& arguments);

// Opens MLIR's executor with the compiler that a worker's flags choose:
// --mlir-opt=FILE or --kernels=DIR, and otherwise the one that `linked` opens.
// With --keep=DIR, each compiled kernel is also stored in that folder.
absl::StatusOr<std::unique_ptr<Executor>> OpenMlirExecutorFromFlags(
    const std::vector<std::string>& flags,
    std::unique_ptr<mlir::Compiler> (*linked)());

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_COMPILERS_H_
