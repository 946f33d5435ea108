#ifndef TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_
#define TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_

// Takes a finding from one stage to the next. An error means that the harness
// failed or was cancelled, and says nothing about the finding.

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/rules/known_issue.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

struct TriageOptions {
  WorkerOptions worker;
  const KnownIssues* guard = nullptr;
  // For each stage's reduction, which then keeps what it has reached.
  absl::Duration patience = absl::Seconds(45);
  bool gather_evidence = true;
};

struct Triaged {
  Finding finding;
  Attachments attachments;
};

// Confirms a raw finding in fresh workers and drops the traits that do not
// matter, which gives it the signature of its cause. One that does not repeat
// comes back unreduced, flaky and done.
absl::StatusOr<Triaged> Group(const Finding& raw, const TriageOptions& options);

// Shrinks a grouped finding, and gathers what a maintainer would ask for.
absl::StatusOr<Triaged> Finish(const Finding& grouped,
                               const TriageOptions& options);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_
