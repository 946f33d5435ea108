// Reduces the causes of a red gate, as a campaign reduces its findings.

#ifndef TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_
#define TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_

#include "fuzz/gate/decision.h"
#include "fuzz/system/progress.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::gate {

// Drops the traits that do not matter from one case of each cause, `jobs` at a
// time and for a few rounds, and joins the causes that turn out to be one bug.
// The first `count` are then shrunk and get their evidence. The results go into
// `run.reduced`. A cause that cannot be reduced is left as it is, with a note,
// so the gate's colour never depends on this. A count of 0 reduces nothing.
void ReduceCauses(int count, int jobs, triage::TriageOptions options,
                  GateRun& run, sys::Progress& progress);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_
