#ifndef TENSORSIFT_FUZZ_TRIAGE_EVIDENCE_H_
#define TENSORSIFT_FUZZ_TRIAGE_EVIDENCE_H_

#include <string>

#include <absl/status/status.h>

#include "engine/rules/known_issue.h"
#include "fuzz/reproducer/reproducer.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

// WriteReproducer's program for a failure on cuDNN.
absl::StatusOr<std::string> ReproducerOf(const Failure& failure,
                                         const Environment& environment,
                                         Language language,
                                         std::string* checks = nullptr);

// Adds the reproducers and report.md, which takes no GPU.
void WriteUp(const Finding& finding, Attachments& attachments);

// Adds those and the logs, and notes in the finding what a fault does on plain
// buffers. Unless the deadline is near, it also asks compute-sanitizer and
// PyTorch.
absl::Status GatherEvidence(const WorkerOptions& worker,
                            const KnownIssues* guard, absl::Time deadline,
                            Finding& finding, Attachments& attachments);

// Ready to paste into a bug tracker.
std::string MarkdownReport(const Finding& finding,
                           const Attachments& attachments);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_EVIDENCE_H_
