// Finds out which known issues explain the failures of a replayed case.

#ifndef TENSORSIFT_FUZZ_REPLAY_EXPLANATION_H_
#define TENSORSIFT_FUZZ_REPLAY_EXPLANATION_H_

#include <string>
#include <vector>

#include "fuzz/judge/judge.h"
#include "fuzz/triage/attribution.h"

namespace tensorsift::replay {

struct Explanation {
  // The failing engines that one bug accounts for.
  struct Root {
    const KnownIssue* issue;  // Null if no known issue explains them.
    triage::Match match;
    std::string reason;
    std::vector<std::string> engines;
  };
  std::vector<Root> roots;
  // Whether known issues explain every engine that has the case's worst
  // failure.
  bool is_known = false;
};

// Tests each known issue that fits a failure, by running the case again without
// that issue's triggers. The result points into `issues`.
Explanation Explain(Executor& executor, const Case& test_case,
                    const judge::Outcome& outcome, const KnownIssues& issues,
                    const KnownIssues* guard);

}  // namespace tensorsift::replay

#endif  // TENSORSIFT_FUZZ_REPLAY_EXPLANATION_H_
