// Makes a saved baseline comparable with a run that has another choice of `gate
// --plans`.

#ifndef TENSORSIFT_FUZZ_GATE_BASELINE_PLANS_H_
#define TENSORSIFT_FUZZ_GATE_BASELINE_PLANS_H_

#include <vector>

#include <absl/status/status.h>

#include "fuzz/gate/results.h"

namespace tensorsift::gate {

// Drops from a saved baseline the results of plans that `cases` will not run,
// since a failure of such a plan could excuse a new failure. Fails if the
// baseline may not have run every plan that will run now, or does not say which
// of its failures are those of the plans that will.
absl::Status NarrowBaseline(const std::vector<CaseResult>& cases,
                            Results& baseline);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_BASELINE_PLANS_H_
