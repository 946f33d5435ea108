// The files in which a gate reports its result: JUnit XML, Markdown and HTML.

#ifndef TENSORSIFT_FUZZ_REPORT_GATE_REPORTS_H_
#define TENSORSIFT_FUZZ_REPORT_GATE_REPORTS_H_

#include <string>

#include "fuzz/gate/decision.h"
#include "fuzz/system/files.h"

namespace tensorsift::report {

// Returns JUnit XML with one test for each case, and further tests for what the
// gate could not check.
std::string FormatJunit(const gate::GateRun& run,
                        const gate::Decision& decision);
// Returns the gate's verdict and one short table, for a pull request.
std::string FormatMarkdown(const gate::GateRun& run,
                           const gate::Decision& decision);
// Returns one HTML page that loads no other resource.
std::string RenderGatePage(const gate::GateRun& run,
                           const gate::Decision& decision);

// Where to write each report. A report whose path is empty is not written.
struct GateReportFiles {
  sys::Path junit;
  sys::Path markdown;
  sys::Path html;
};
// Writes each report even if another fails, and returns the first error.
inline absl::Status WriteGateReports(const gate::GateRun& run,
                                     const gate::Decision& decision,
                                     const GateReportFiles& files) {
  absl::Status status;
  for (const auto& [file, format] : {std::pair(files.junit, &FormatJunit),
                                     {files.markdown, FormatMarkdown},
                                     {files.html, RenderGatePage}}) {
    if (!file.empty())
      status.Update(sys::WriteFile(file, format(run, decision)));
  }
  return status;
}

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_GATE_REPORTS_H_
