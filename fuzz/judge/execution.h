#ifndef TENSORSIFT_FUZZ_JUDGE_EXECUTION_H_
#define TENSORSIFT_FUZZ_JUDGE_EXECUTION_H_

#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/engine.h"
#include "engine/graph/topology.h"
#include "engine/rules/guard.h"
#include "fuzz/judge/judge.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

// Those of most plans. They stand in where a plan has not been built, since a
// reproducer leaves out every plan with a note that it was not told of.
inline constexpr Numerics kUsualNumerics = {.tensor_core = true,
                                            .narrows_inputs = true};

// Comes in a fault's reason before its verdict without guard pages.
inline constexpr const char* kOnPlainBuffers =
    "; on plain cudaMalloc buffers: ";

// Builds, runs and checks the chosen plans of the valid graph that the engine
// has planned. There is at least one outcome.
std::vector<PlanOutcome> ExecutePlans(Engine& engine, const Topology& topology,
                                      const Case& test_case,
                                      const GuardedPlans& planned,
                                      const std::vector<int>& chosen,
                                      const JudgeOptions& options);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_EXECUTION_H_
