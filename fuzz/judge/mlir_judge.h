#ifndef TENSORSIFT_FUZZ_JUDGE_MLIR_JUDGE_H_
#define TENSORSIFT_FUZZ_JUDGE_MLIR_JUDGE_H_

#include <optional>

#include "engine/graph/engine.h"
#include "engine/graph/topology.h"
#include "fuzz/judge/judge.h"

namespace tensorsift {

// Takes a case through MLIR's stages, of which each that fails or reaches PTX
// stands as a plan. An illegal op goes as far as it gets, and is never
// executed. Empty when the engine has only stored kernels, and none for this
// graph.
std::optional<Outcome> JudgeOnMlir(Engine& engine, const Topology& topology,
                                   const Case& test_case,
                                   const JudgeOptions& options);

// Whether the failure is MLIR's, and not cuDNN's.
bool IsOnMlir(const Failure& failure);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_MLIR_JUDGE_H_
