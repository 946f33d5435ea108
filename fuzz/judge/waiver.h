#ifndef TENSORSIFT_FUZZ_JUDGE_WAIVER_H_
#define TENSORSIFT_FUZZ_JUDGE_WAIVER_H_

#include <string>
#include <vector>

#include "engine/graph/engine.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

// The known issue that was seen on this very version, with this verdict and a
// signature that explains this one. Null unless there is one for each engine of
// the plans that are given, or for the engine that the signature names.
const KnownIssue* FindWaiver(
    const Graph& graph, const Diagnosis& diagnosis,
    const Environment& environment, const KnownIssues& live_issues,
    const std::vector<std::string>& failing_plans = {});

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_WAIVER_H_
