// Builds, runs and checks the chosen plans of one case.

#ifndef TENSORSIFT_FUZZ_JUDGE_EXECUTION_H_
#define TENSORSIFT_FUZZ_JUDGE_EXECUTION_H_

#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/executor.h"
#include "engine/graph/topology.h"
#include "engine/rules/guard.h"
#include "fuzz/judge/judge.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift::judge {

// Stands for the plan of a failure that a batch had and none of its plans
// alone.
inline constexpr const char* kWholeBatch = "several plans";

// The numerical notes that most plans have. They are assumed for a plan that
// did not build, because a reproducer deselects every plan that has a note
// which the failure does not record.
inline constexpr Numerics kUsualNumerics = {.tensor_core = true,
                                            .narrows_inputs = true};

// The executor must have planned the case's graph, which must be valid.
// `chosen` holds indices of `planned.offers`. Returns at least one outcome.
std::vector<PlanOutcome> ExecutePlans(Executor& executor,
                                      const Topology& topology,
                                      const Case& test_case,
                                      const GuardedPlans& planned,
                                      const std::vector<int>& chosen,
                                      const JudgeOptions& options);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_EXECUTION_H_
