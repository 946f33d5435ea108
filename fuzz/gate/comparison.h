// Compares the candidate's results with the baseline's and with the known
// issues, and lists the differences.

#ifndef TENSORSIFT_FUZZ_GATE_COMPARISON_H_
#define TENSORSIFT_FUZZ_GATE_COMPARISON_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/gate/results.h"

namespace tensorsift::gate {

// How a case or one of its failures has changed since the baseline.
enum class Change : uint8_t {
  kNew,          // A failure that nothing excuses. It makes the gate red.
  kLostSupport,  // Only the baseline had a plan. It makes the gate red.
  kFlaky,        // An excused failure that appears in some runs only.
  kFixed,
  kKnown,        // A failure that the baseline or a known issue excuses.
  kUnchecked,    // The baseline's result was checked, and this one was not.
  kUndecidable,  // The baseline does not say whether the failure is new.
  kEngineAbsent  // The engine that failed did not run, which is no fix.
};
constexpr auto EnumNames(Change /*unused*/) {
  return std::to_array<absl::string_view>({"new", "lost_support", "flaky",
                                           "fixed", "known", "unchecked",
                                           "undecidable", "engine_absent"});
}

// Whether the change is about a failure that only the baseline had.
inline bool IsAboutBaselineFailure(Change change) {
  return change == Change::kFixed || change == Change::kEngineAbsent;
}
inline bool FailsGate(Change change) { return change <= Change::kLostSupport; }

// One difference between the candidate and the baseline, in one case.
struct CaseDiff {
  Change change;
  size_t index;  // The case's index in the candidate's results.
  // The failure, on the candidate or on the baseline. For kLostSupport and
  // kUnchecked it is the candidate's verdict and reason.
  judge::Diagnosis diagnosis;
  // The heading under which reports group the diff: a known issue's title, a
  // signature or the graph's families.
  std::string cause;
  std::string why;                 // Why the diff was classified as `change`.
  std::vector<std::string> plans;  // The failing plans that the diff is about.
};

// Returns the CaseDiff::cause of the failures that resemble a known issue.
std::string CauseOfIssue(const std::string& id, const std::string& title);

// Whether the diff is about plans that an observed program's autotuner tried
// and dropped.
bool IsOnlyTried(const CaseResult& result, const CaseDiff& diff);

// Returns the differences. Each plan is classified by itself, so one failure
// may give several diffs. `baseline` is null if the gate has none.
std::vector<CaseDiff> CompareResults(const Results& candidate,
                                     const Results* baseline,
                                     const KnownIssues& all_issues);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_COMPARISON_H_
