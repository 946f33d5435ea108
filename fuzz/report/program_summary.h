// The answer of a gate of an observed program, which fits one screen.

#ifndef TENSORSIFT_FUZZ_REPORT_PROGRAM_SUMMARY_H_
#define TENSORSIFT_FUZZ_REPORT_PROGRAM_SUMMARY_H_

#include <string>

#include "fuzz/gate/decision.h"

namespace tensorsift::report {

// `decision` must have a `program`. Returns the lines that precede the gate's
// colour: what was checked, what is wrong, what the program costs, and the next
// command to run.
std::string ProgramSummary(const gate::GateRun& run,
                           const gate::Decision& decision);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_PROGRAM_SUMMARY_H_
