// Finds the known issue that excuses a failure.

#ifndef TENSORSIFT_FUZZ_JUDGE_WAIVER_H_
#define TENSORSIFT_FUZZ_JUDGE_WAIVER_H_

#include <string>
#include <vector>

#include "engine/graph/executor.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift::judge {

// Returns a known issue that was seen on this exact version of its library,
// with the same verdict and a signature that explains this failure's. If the
// signature names no engine, every engine of `failing_plans` needs such an
// issue, and the first is returned. Returns null if the failure is not excused.
const KnownIssue* FindWaiver(
    const Graph& graph, const Diagnosis& diagnosis,
    const Environment& environment, const KnownIssues& live_issues,
    const std::vector<std::string>& failing_plans = {});

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_WAIVER_H_
