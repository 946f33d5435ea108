#ifndef TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_
#define TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_

// Takes a finding from one stage to the next. An error means that the harness
// failed or was cancelled, and says nothing about the finding.

#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/rules/known_issue.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

inline const KnownIssues& NoIssues() {
  static const auto* const kNone = new KnownIssues();
  return *kNone;
}

struct TriageOptions {
  WorkerOptions worker;
  const KnownIssues* guard = nullptr;
  // For each stage's reduction, which then keeps what it has reached.
  absl::Duration patience = absl::Seconds(45);
  bool gather_evidence = true;
  const KnownIssues* issues =
      &NoIssues();  // What a finding may turn out to be.
  // As this draws near, each step takes less time and less evidence is
  // gathered.
  absl::Time deadline = absl::InfiniteFuture();
};

struct Triaged {
  Finding finding;
  Attachments attachments;
  std::vector<Finding> others;  // Raw, for further roots of the same case.
};

// Confirms a raw finding in fresh workers and drops the traits that do not
// matter, which gives it the signature of its cause. One that does not repeat
// comes back unreduced, flaky and done.
absl::StatusOr<Triaged> Group(const Finding& raw, const TriageOptions& given);

// Tests by experiment whether findings belong where they were put, in one
// worker. `causes` has the rules of those that they were taken for variants of.
// One that fails without the trigger comes back as that case, with no cause.
std::vector<absl::StatusOr<Triaged>> TestCauses(
    const std::vector<Finding>& findings, const KnownIssues& causes,
    const TriageOptions& options);

// Shrinks a grouped finding, and gathers what a maintainer would ask for.
absl::StatusOr<Triaged> Finish(const Finding& grouped,
                               const TriageOptions& given);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_
