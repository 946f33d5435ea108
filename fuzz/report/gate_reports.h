// The files in which a gate reports its result: JUnit XML, Markdown and HTML.

#ifndef TENSORSIFT_FUZZ_REPORT_GATE_REPORTS_H_
#define TENSORSIFT_FUZZ_REPORT_GATE_REPORTS_H_

#include <string>

#include "fuzz/gate/decision.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Returns JUnit XML with one test for each case, and further tests for what the
// gate could not check.
std::string FormatJunit(const GateRun& run, const Decision& decision);
// Returns the gate's verdict and one short table, for a pull request.
std::string FormatMarkdown(const GateRun& run, const Decision& decision);
// Returns one HTML page that loads no other resource and has no script.
std::string RenderGatePage(const GateRun& run, const Decision& decision);

// Where to write each report. A report whose path is empty is not written.
struct GateReportFiles {
  Path junit;
  Path markdown;
  Path html;
};
// Writes each report even if another fails, and returns the first error.
inline absl::Status WriteGateReports(const GateRun& run,
                                     const Decision& decision,
                                     const GateReportFiles& files) {
  absl::Status status;
  for (const auto& [file, format] : {std::pair(files.junit, &FormatJunit),
                                     {files.markdown, FormatMarkdown},
                                     {files.html, RenderGatePage}}) {
    if (!file.empty()) status.Update(WriteFile(file, format(run, decision)));
  }
  return status;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPORT_GATE_REPORTS_H_
