// Reduces the worst causes of a red gate, as a campaign reduces its findings.

#ifndef TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_
#define TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_

#include "fuzz/gate/decision.h"
#include "fuzz/system/progress.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::gate {

// Reduces one case of each of the first `count` causes into `run.reduced`, and
// gives their cause to the other new failures that a reduced case explains. A
// cause that cannot be reduced is left as it is, with a note, so the gate's
// colour never depends on this.
void ReduceWorstCauses(int count, triage::TriageOptions options, GateRun& run,
                       sys::Progress& progress);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_
