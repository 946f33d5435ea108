// Repeats the gate's new failures, to tell steady ones from flaky ones.

#ifndef TENSORSIFT_FUZZ_GATE_CONFIRMATION_H_
#define TENSORSIFT_FUZZ_GATE_CONFIRMATION_H_

#include <vector>

#include <absl/status/status.h>

#include "fuzz/gate/comparison.h"
#include "fuzz/gate/runner.h"

namespace tensorsift::gate {

// Runs each case with a new failure again in fresh workers, and records in
// `results` how often the failure appeared. If the baseline is a library, the
// failing plans also run on it again, and what they show is added to
// `baseline`. The caller must then compare the results anew. After 16 cases are
// confirmed the gate is certainly red, and only the user's own cases are still
// repeated.
absl::Status ConfirmNewFailures(const GateWorkers& workers,
                                const std::vector<CaseDiff>& diffs,
                                Results& results, Results* baseline,
                                sys::Progress& progress);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_CONFIRMATION_H_
