#ifndef TENSORSIFT_FUZZ_WORKER_COMPILERS_H_
#define TENSORSIFT_FUZZ_WORKER_COMPILERS_H_

// The ways to PTX that need other programs or files.

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/mlir/compiler.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Runs this mlir-opt as a child, with the mlir-translate and llc that lie
// beside it.
CompilerOr OpenToolCompiler(const Path& mlir_opt);

// Has ptxas accept what `compiler` emits. Unless `keep` is empty, that PTX is
// stored there.
CompilerOr WithAssembler(std::unique_ptr<Compiler> compiler, const Path& keep);

// Serves what was stored in this folder. Any other kernel is not found.
CompilerOr OpenStoredKernels(const Path& folder);

// Fails as kCrashed when a signal ends the program, and as kDeclined when it
// prints an error or exits with one. Returns what it printed.
absl::StatusOr<std::string> RunTool(const std::vector<std::string>& arguments);

// Reads a worker's flags: --mlir-opt=FILE, --kernels=DIR and --keep=DIR.
// Without either of the first two, it takes `linked`.
absl::StatusOr<std::unique_ptr<Engine>> OpenMlirEngineFor(
    const std::vector<std::string>& flags,
    std::unique_ptr<Compiler> (*linked)());

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_COMPILERS_H_
