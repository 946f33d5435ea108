// Times the plans of a replayed case, for `replay --timing`.

#ifndef TENSORSIFT_FUZZ_REPLAY_PLAN_TIMES_H_
#define TENSORSIFT_FUZZ_REPLAY_PLAN_TIMES_H_

#include <vector>

#include "fuzz/judge/outcome.h"
#include "fuzz/judge/timing.h"

namespace tensorsift::replay {

// Times the plans that ran without a failure. Adds a warning to the outcome if
// that fails, or if the default plan is far slower than the fastest correct
// one.
judge::PlanTimes TimeOutcome(Executor& executor, const Case& test_case,
                             judge::Outcome& outcome);

// Returns the outcome's plans that have a time, the fastest first.
std::vector<const judge::PlanOutcome*> FastestFirst(
    const judge::Outcome& outcome, const judge::PlanTimes& times);

}  // namespace tensorsift::replay

#endif  // TENSORSIFT_FUZZ_REPLAY_PLAN_TIMES_H_
