#ifndef TENSORSIFT_FUZZ_REPORT_GATE_ROWS_H_
#define TENSORSIFT_FUZZ_REPORT_GATE_ROWS_H_

// A gate's lists in words, which the terminal, Markdown and the page share.

#include <string>
#include <vector>

#include "fuzz/gate/decision.h"

namespace tensorsift {

struct Row {
  std::string name;  // The case's.
  std::string text;
  Origin origin;
};

// The user's own cases come first.
struct RowList {
  std::string heading;
  std::vector<Row> rows;
  bool is_shown_whole = false;  // Even where other lists are cut to a few rows.
};

const char* HeadingOf(Change change);

// One list for each change but the undecidable, which are among those not run.
std::vector<RowList> ListsOfDiffs(const GateRun& run);
// What was not run, and then the changes of time, memory and default plan. The
// last three need a baseline.
std::vector<RowList> ListsOfDecision(const GateRun& run,
                                     const Decision& decision);

// What capture.json says was left out, and what was assumed. A list that would
// be empty is absent.
std::vector<RowList> ListsOfCoverage(const Coverage& coverage);

// "cuDNN 9.19.0" or "cuDNN 9.19.0 (JIT-only)"
std::string NameOfLibrary(const Environment& environment);
int64_t CountExecuted(const Results& results);
int64_t CountPlanRuns(const Results& results);
// Sentences on the program's calls and on its time in cuDNN, where those are
// known.
std::vector<std::string> DescribeProgram(const GateRun& run,
                                         const Decision& decision);

// Sentences on the libraries, on the reason for the colour, and on the program.
std::vector<std::string> Overview(const GateRun& run, const Decision& decision);
// "68 cases on cuDNN 9.19.0, 68 of them executed in 544 plan runs." Further
// sentences say what the colour does not: that calls were left out, and that
// some of the user's cases are wrong although they did not get worse.
std::string DescribeExtent(const GateRun& run, const Decision& decision);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPORT_GATE_ROWS_H_
