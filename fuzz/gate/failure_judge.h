// Classifies one failing plan of the candidate as new, known, flaky or
// undecidable.

#ifndef TENSORSIFT_FUZZ_GATE_FAILURE_JUDGE_H_
#define TENSORSIFT_FUZZ_GATE_FAILURE_JUDGE_H_

#include <string>
#include <utility>

#include "fuzz/gate/comparison.h"
#include "fuzz/match/known_bugs.h"

namespace tensorsift::gate {

// Decides whether the failures of one case are regressions.
struct FailureJudge {
  // The candidate's result for the case, and the candidate's environment.
  const CaseResult& now;
  const Environment& environment;
  // The baseline's result for the case, or null if it has none.
  const CaseResult* before;
  const Results* baseline;  // Null if the gate has no baseline.
  // The known issues that apply to the candidate, and those that apply to the
  // baseline.
  const match::KnownBugs& issues;
  const match::KnownBugs& baseline_issues;

  // Returns the kind of change and the reason for it. `plan` is one of the
  // failure's plans, or empty for a failure of planning.
  std::pair<Change, std::string> Classify(const CaseFailure& failure,
                                          const std::string& plan) const;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_FAILURE_JUDGE_H_
