// Puts a gate's results into the rows and sentences that the terminal, the
// Markdown report and the HTML page share.

#ifndef TENSORSIFT_FUZZ_REPORT_GATE_ROWS_H_
#define TENSORSIFT_FUZZ_REPORT_GATE_ROWS_H_

#include <string>
#include <vector>

#include "fuzz/gate/decision.h"

namespace tensorsift::report {

// One line of a list: a case and what happened to it.
struct Row {
  std::string name;  // Usually the name of a case.
  std::string text;
  gate::Origin origin;
};

// A list under a heading, such as "New failures".
struct RowList {
  std::string heading;
  std::vector<Row> rows;
  // Whether to show every row even where other lists are cut to a few.
  bool is_shown_whole = false;
};

const char* HeadingOf(gate::Change change);

// Returns one list for each kind of Change, in that enum's order and with the
// user's own cases first. Undecidable cases have no list, because they count as
// not run, and the list for absent engines is left out if it is empty.
std::vector<RowList> ListsOfDiffs(const gate::GateRun& run);
// Returns the list of cases that were not run. With a baseline, three more
// follow: slower plans, plans that need more memory, and changed default plans.
std::vector<RowList> ListsOfDecision(const gate::GateRun& run,
                                     const gate::Decision& decision);

// Returns the lists of what, according to capture.json, the cases leave out and
// assume. An empty list is not returned.
std::vector<RowList> ListsOfCoverage(const gate::Coverage& coverage);

// Returns text such as "cuDNN 9.19.0" or "cuDNN 9.19.0 (JIT-only)".
std::string NameOfLibrary(const Environment& environment);
// Returns the number of cases of which at least one plan was executed.
int64_t CountExecuted(const gate::Results& results);
int64_t CountPlanRuns(const gate::Results& results);
// Returns sentences on how many of the user's program's calls were checked, on
// which plans, and on its time in cuDNN. Each is left out if that is not known.
std::vector<std::string> DescribeProgram(const gate::GateRun& run,
                                         const gate::Decision& decision);

// Returns the sentences that open a report: what ran on which libraries, why
// the gate is undecided, how many plans exceed the limit, and
// DescribeProgram's.
std::vector<std::string> Overview(const gate::GateRun& run,
                                  const gate::Decision& decision);
// Returns text such as "68 cases on cuDNN 9.19.0, 68 of them executed in 544
// plan runs." Where it applies, it adds what a green gate would hide: that
// calls were left out, or that some of the user's cases are wrong without
// having got worse.
std::string DescribeWhatRan(const gate::GateRun& run,
                            const gate::Decision& decision);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_GATE_ROWS_H_
