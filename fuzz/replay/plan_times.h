// Times the plans of a replayed case, for `replay --timing`.

#ifndef TENSORSIFT_FUZZ_REPLAY_PLAN_TIMES_H_
#define TENSORSIFT_FUZZ_REPLAY_PLAN_TIMES_H_

#include <vector>

#include "fuzz/judge/outcome.h"
#include "fuzz/judge/timing.h"

namespace tensorsift {

// Times the plans that ran without a failure. Adds a warning to the outcome if
// that fails, or if the default plan is far slower than the fastest correct
// one.
PlanTimes TimeOutcome(Executor& executor, const Case& test_case,
                      Outcome& outcome);

// Returns the outcome's plans that have a time, the fastest first.
std::vector<const PlanOutcome*> FastestFirst(const Outcome& outcome,
                                             const PlanTimes& times);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPLAY_PLAN_TIMES_H_
