// Describes the causes of a red gate, for the terminal, the page, Markdown and
// JSON alike.

#ifndef TENSORSIFT_FUZZ_REPORT_GATE_CAUSES_H_
#define TENSORSIFT_FUZZ_REPORT_GATE_CAUSES_H_

#include <string>
#include <vector>

#include "fuzz/gate/decision.h"

namespace tensorsift::report {

struct CauseEntry {
  std::string title;
  gate::Impact impact;
  std::string what_matters;  // What its reduced finding depends on, or empty.
  std::string id;            // The ID of its reduced finding, or empty.
  sys::Path folder;          // That finding's folder, or empty.
  std::vector<const gate::CaseDiff*> diffs;  // The worst first.
  std::vector<std::string> cases;            // The names of their cases.
};

// Returns the entries of the decision's causes, the worst first.
std::vector<CauseEntry> CauseEntriesOf(const gate::GateRun& run,
                                       const gate::Decision& decision);

// Returns a phrase such as "Documented graphs that fail on their default plan".
const char* HeadingOf(gate::Impact impact);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_GATE_CAUSES_H_
