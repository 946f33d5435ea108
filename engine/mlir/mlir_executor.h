// Opens the executor that compiles graphs of mma ops with MLIR, and runs them.

#ifndef TENSORSIFT_ENGINE_MLIR_MLIR_EXECUTOR_H_
#define TENSORSIFT_ENGINE_MLIR_MLIR_EXECUTOR_H_

#include <memory>

#include <absl/status/statusor.h>

#include "engine/graph/executor.h"
#include "engine/mlir/compiler.h"

namespace tensorsift::mlir {

// In the returned executor, Plan parses and verifies the kernel, and offers
// each way of compiling it to PTX as a plan. Build takes such a plan or
// kNvvmStage, and needs no GPU. Execute runs the kernel on one warp.
absl::StatusOr<std::unique_ptr<Executor>> OpenMlirExecutor(
    std::unique_ptr<Compiler> compiler);

}  // namespace tensorsift::mlir

#endif  // TENSORSIFT_ENGINE_MLIR_MLIR_EXECUTOR_H_
