// Decides whether a failure is a known issue. A rule that fits the failure only
// makes that likely. The two are the same bug if the case passes once the
// issue's trigger is removed.

#ifndef TENSORSIFT_FUZZ_TRIAGE_ATTRIBUTION_H_
#define TENSORSIFT_FUZZ_TRIAGE_ATTRIBUTION_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_choice.h"
#include "fuzz/match/known_bugs.h"

namespace tensorsift::triage {

// How surely a failure belongs to a known issue or to a cause. kSame means that
// an experiment or an identical symptom has shown it, and kLikely that the two
// only look alike.
enum class Match : uint8_t { kSame, kLikely };
constexpr auto EnumNames(Match /*unused*/) {
  return std::to_array<absl::string_view>({"same", "likely"});
}

// Returns whether the failure is due to an invalid graph. The verdict is tested
// too, because a later validator may allow the graph of a stored finding.
inline bool IsOfInvalidInput(const judge::Failure& failure) {
  return failure.diagnosis.verdict == Verdict::kAcceptedInvalid ||
         match::UncheckedConstraintOf(failure);
}

// What the reduction of a failing case has shown.
struct Reduced {
  match::Reduction progress = match::Reduction::kNone;
  std::vector<std::string> needs;  // The traits without which it passed.
};

// Runs a case on the chosen plans and returns the outcome.
using Probe =
    absl::FunctionRef<judge::Outcome(const Case&, const judge::PlanChoice&)>;

// The result of testing a failure against the known issues.
struct Attribution {
  // The issue that explains the failure, or null if none does.
  const KnownIssue* issue = nullptr;
  Match match = Match::kLikely;
  std::string reason;  // Why the issue matches.
  // The ids of issues that fit but do not explain the failure, usually because
  // the case still failed without their triggers.
  std::set<std::string> ruled_out;
  // The failure that remains once the triggers of the ruled-out issues are
  // removed.
  judge::Failure failure;
};

// Finds the known issue behind a failure, by running the case without the
// trigger of each issue that fits.
absl::StatusOr<Attribution> FindIssue(const judge::Failure& failure,
                                      const match::KnownBugs& known,
                                      Probe probe, const Reduced& reduced = {});

// A failure restricted to the engines that one known issue explains, or to the
// engines that no issue explains.
struct Part {
  judge::Failure failure;
  Attribution attribution;
};
// Like FindIssue, but allows each failing engine to have a different issue. The
// first part has the failure's own plan.
absl::StatusOr<std::vector<Part>> FindIssues(const judge::Failure& failure,
                                             const match::KnownBugs& known,
                                             Probe probe,
                                             const Reduced& reduced = {});

// Runs the case without the issue's trigger. Returns the failure that remains,
// which points to a second bug, or nothing if that case passes or the trigger
// cannot be removed.
absl::StatusOr<std::optional<judge::Failure>> FailureWithoutTrigger(
    const judge::Failure& failure, const KnownIssue& issue, Probe probe);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_ATTRIBUTION_H_
