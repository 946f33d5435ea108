// Takes a finding from one stage of triage to the next. An error from these
// functions means that the harness failed or was cancelled, and says nothing
// about the finding.

#ifndef TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_
#define TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_

#include <optional>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/rules/known_issue.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift::triage {

inline const KnownIssues& NoIssues() {
  static const auto* const kNone = new KnownIssues();
  return *kNone;
}

struct TriageOptions {
  worker::WorkerOptions worker;
  // The known issues whose plans are not to be run, or null to run all plans.
  const KnownIssues* guard = nullptr;
  // The time limit for the reduction in each stage. A reduction that reaches
  // the limit keeps the simplest case so far.
  absl::Duration reduction_time_limit = absl::Seconds(45);
  bool gather_evidence = true;
  // The known issues that findings are tested against.
  const KnownIssues* issues = &NoIssues();
  // When all triage should be over. As this time draws near, each step gets
  // less time and less evidence is gathered.
  absl::Time deadline = absl::InfiniteFuture();
  // The options of a worker on an earlier release, on which each reduced case
  // is run too.
  std::optional<worker::WorkerOptions> baseline;
  // Whether the first stage also runs a known issue's case on the baseline.
  bool compares_known_issues = false;
};

// The result of one stage of triage.
struct TriageResult {
  Finding finding;
  Attachments attachments;
  // Raw findings for any further bugs that the same case shows.
  std::vector<Finding> others;
};

// Takes a raw finding to Stage::kGrouped: confirms it in fresh workers and
// drops the traits that do not matter, which gives it the signature of its
// cause. A failure that does not repeat is returned unreduced, as flaky and at
// Stage::kDone.
absl::StatusOr<TriageResult> Group(const Finding& raw,
                                   const TriageOptions& given);

// Tests by experiment, in one worker, whether each finding belongs to the known
// issue or cause that it was attributed to. `causes` holds the rules of those
// causes. A raw finding that still fails without the trigger is returned with
// that changed case, and no longer has that attribution.
std::vector<absl::StatusOr<TriageResult>> TestCauses(
    const std::vector<Finding>& findings, const KnownIssues& causes,
    const TriageOptions& options);

// Takes a grouped finding to Stage::kDone: shrinks its sizes, and gathers the
// evidence that a maintainer would ask for.
absl::StatusOr<TriageResult> Finish(const Finding& grouped,
                                    const TriageOptions& given);

// Like Finish, but keeps the files that only Group makes. A result that is
// already done is returned as it is.
absl::StatusOr<TriageResult> FinishWithFiles(TriageResult grouped,
                                             const TriageOptions& options);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_TRIAGE_H_
