// Collects what a bug report needs besides the case: reproducers, the library's
// logs, compute-sanitizer's report and report.md.

#ifndef TENSORSIFT_FUZZ_TRIAGE_EVIDENCE_H_
#define TENSORSIFT_FUZZ_TRIAGE_EVIDENCE_H_

#include <optional>
#include <string>

#include <absl/status/status.h>

#include "fuzz/reproducer/reproducer.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::triage {

// Adds the reproducers and report.md to `attachments`. This needs no GPU.
// A `plain_reproducer` takes the place of the usual repro.py.
void AttachReportAndReproducers(
    const Finding& finding, Attachments& attachments,
    const std::optional<std::string>& plain_reproducer = {});

// Attaches the reproducers, report.md and cuDNN's logs. For a device fault, it
// also appends to the finding's reason what happens without guard pages. Unless
// the deadline is near, it also runs the case at a size that people use, under
// compute-sanitizer and in PyTorch.
absl::Status GatherEvidence(const TriageOptions& options,
                            TriageResult& triaged);

// Returns the text of report.md, which is ready to paste into a bug tracker.
std::string MarkdownReport(const Finding& finding,
                           const Attachments& attachments);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_EVIDENCE_H_
