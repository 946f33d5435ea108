// Estimates how long a case takes to judge, for progress bars and for starting
// long cases first.

#ifndef TENSORSIFT_FUZZ_GATE_CASE_WEIGHT_H_
#define TENSORSIFT_FUZZ_GATE_CASE_WEIGHT_H_

#include "engine/graph/case.h"
#include "engine/graph/executor.h"

namespace tensorsift::gate {

// Returns the expected time in units of one small case. Without a GPU nothing
// is executed, so every case costs 1.
double EstimateJudgingCost(const Case& test_case,
                           const Environment& environment);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_CASE_WEIGHT_H_
