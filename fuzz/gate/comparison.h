#ifndef TENSORSIFT_FUZZ_GATE_COMPARISON_H_
#define TENSORSIFT_FUZZ_GATE_COMPARISON_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/gate/results.h"

namespace tensorsift {

// The first two fail the gate.
enum class Change : uint8_t {
  kNew,
  kLostSupport,
  kFlaky,
  kFixed,
  kKnown,
  kUnchecked,
  kUndecidable,  // The baseline does not say whether it got worse.
  kEngineAbsent  // What failed on the baseline did not run, which is no fix.
};
template <>
inline constexpr auto kEnumNames<Change> = std::to_array<absl::string_view>(
    {"new", "lost_support", "flaky", "fixed", "known", "unchecked",
     "undecidable", "engine_absent"});

inline bool IsOfThePast(Change change) {
  return change == Change::kFixed || change == Change::kEngineAbsent;
}
inline bool FailsGate(Change change) { return change <= Change::kLostSupport; }

// One thing to say about one case.
struct CaseDiff {
  Change change;
  size_t index;  // Among the candidate's cases.
  // The failure, now or on the baseline; or why support or the check was lost.
  Diagnosis diagnosis;
  std::string cause;               // What diffs are grouped by.
  std::string why;                 // Why it is this change.
  std::vector<std::string> plans;  // Those of a failure that it is about.
};

// Compares plan by plan, so one failure may get several diffs. `baseline` may
// be null.
std::vector<CaseDiff> CompareResults(const Results& candidate,
                                     const Results* baseline,
                                     const KnownIssues& all_issues);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_COMPARISON_H_
