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

#include "engine/graph/executor.h"
#include "engine/graph/violation.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_choice.h"

namespace tensorsift::triage {

// How surely a failure belongs to a known issue or to a cause. kSame means that
// an experiment or an identical symptom has shown it, and kLikely that the two
// only look alike.
enum class Match : uint8_t { kSame, kLikely };
constexpr auto EnumNames(Match /*unused*/) {
  return std::to_array<absl::string_view>({"same", "likely"});
}

// Returns the constraint that the failing graph violates, if the failure shows
// only that the library does not check that constraint: the graph was accepted,
// it crashed a cuDNN library without symbols, or its sizes overflowed wherever
// cuDNN first multiplied them.
std::optional<Constraint> UncheckedConstraintOf(const judge::Failure& failure);

// Returns whether the failure is due to an invalid graph. The verdict is tested
// too, because a later validator may allow the graph of a stored finding.
inline bool IsOfInvalidInput(const judge::Failure& failure) {
  return failure.diagnosis.verdict == Verdict::kAcceptedInvalid ||
         UncheckedConstraintOf(failure);
}

// Lists the known issues that might explain a failure, without running
// anything. `issues` are the ones that apply to the library under test, as
// LiveIssuesOn returns them, and must outlive this object.
class IssueCandidates {
 public:
  explicit IssueCandidates(const KnownIssues& issues) : issues_(&issues) {}

  // Returns the issues whose rule and symptom fit the failure on its first
  // engine, with the closest fit first.
  std::vector<const KnownIssue*> For(const judge::Failure& failure) const;

  // Returns an issue that was seen on the same engine and ops with other
  // unusual strides or at another rank, provided that unusual strides are the
  // only trigger of both the issue and the failure. Returns null if there is
  // none.
  const KnownIssue* FindWithOtherStrides(const judge::Failure& failure) const;

  // Returns an issue that was seen, on any engine, to fail in the same way on
  // the same ops, or null. `needs` are the triggers of the reduced failure. The
  // issue's case must have had all of them, and no possible trigger that the
  // failure lacks. If NVIDIA does not document such graphs, one missing check
  // explains both.
  const KnownIssue* FindWithSameTrigger(
      const judge::Failure& failure,
      const std::vector<std::string>& needs) const;

  // Splits a failure on several engines into one failure for each group of
  // engines with the same closest issue. Only the first result names a plan.
  // The others carry that plan's diagnosis until they are run themselves.
  std::vector<judge::Failure> Split(const judge::Failure& failure) const;

 private:
  const KnownIssues* issues_;
};

// Returns whether the failure is certainly the issue, so that no experiment is
// needed. The issue must have been seen with the same signature, and the
// failure must be either a crash in a named function on a graph with the
// issue's trigger, or a failure of an invalid graph.
bool MatchesWithoutExperiment(const judge::Failure& failure,
                              const KnownIssue& issue);

// Runs a case on the chosen plans and returns the outcome.
using Probe =
    absl::FunctionRef<judge::Outcome(const Case&, const judge::PlanChoice&)>;

// The result of testing a failure against the known issues.
struct Attribution {
  // The issue that explains the failure, or null if none does.
  const KnownIssue* issue = nullptr;
  Match match = Match::kLikely;
  // The ids of issues that fit but do not explain the failure, usually because
  // the case still failed without their triggers.
  std::set<std::string> ruled_out;
  // The failure that remains once the triggers of the ruled-out issues are
  // removed.
  judge::Failure failure;
};

// Finds the known issue behind a failure, by running the case without the
// trigger of each issue that fits. `is_reduced` says that the case has only the
// traits that it needs in order to fail.
absl::StatusOr<Attribution> FindIssue(const judge::Failure& failure,
                                      const IssueCandidates& suspects,
                                      Probe probe, bool is_reduced = false);

// A failure restricted to the engines that one known issue explains, or to the
// engines that no issue explains.
struct Part {
  judge::Failure failure;
  Attribution attribution;
};
// Like FindIssue, but allows each failing engine to have a different issue. The
// first part has the failure's own plan.
absl::StatusOr<std::vector<Part>> FindIssues(const judge::Failure& failure,
                                             const IssueCandidates& suspects,
                                             Probe probe,
                                             bool is_reduced = false);

// Runs the case without the issue's trigger. Returns the failure that remains,
// which points to a second bug, or nothing if that case passes or the trigger
// cannot be removed.
absl::StatusOr<std::optional<judge::Failure>> FailureWithoutTrigger(
    const judge::Failure& failure, const KnownIssue& issue, Probe probe);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_ATTRIBUTION_H_
