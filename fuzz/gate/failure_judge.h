#ifndef TENSORSIFT_FUZZ_GATE_FAILURE_JUDGE_H_
#define TENSORSIFT_FUZZ_GATE_FAILURE_JUDGE_H_

#include <string>
#include <utility>

#include "engine/rules/known_issue.h"
#include "fuzz/gate/comparison.h"

namespace tensorsift {

// Decides whether the failures of one case are regressions.
struct FailureJudge {
  const CaseResult& now;
  const Environment& environment;
  const CaseResult* before;  // Null if the baseline lacks the case.
  const Results* baseline;   // May be null.
  // Those that are live on the candidate, and on the baseline.
  const KnownIssues& issues;
  const KnownIssues& baseline_issues;

  // The change, and why. `plan` is one of the failure's, or empty if it has
  // none.
  std::pair<Change, std::string> Classify(const CaseFailure& failure,
                                          const std::string& plan) const;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_FAILURE_JUDGE_H_
