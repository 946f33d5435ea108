#ifndef TENSORSIFT_ENGINE_MLIR_MLIR_ENGINE_H_
#define TENSORSIFT_ENGINE_MLIR_MLIR_ENGINE_H_

#include <memory>

#include <absl/status/statusor.h>

#include "engine/graph/engine.h"
#include "engine/mlir/compiler.h"

namespace tensorsift {

// Plan parses and verifies a graph of mma ops, and offers the routes to PTX.
// Build takes kNvvmStage or a route, and needs no GPU. Execute runs the kernel
// on one warp.
absl::StatusOr<std::unique_ptr<Engine>> OpenMlirEngine(
    std::unique_ptr<Compiler> compiler);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_MLIR_MLIR_ENGINE_H_
