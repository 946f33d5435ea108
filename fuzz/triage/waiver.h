#ifndef TENSORSIFT_FUZZ_TRIAGE_WAIVER_H_
#define TENSORSIFT_FUZZ_TRIAGE_WAIVER_H_

#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

// The known issue that was seen on this very version, with this verdict and a
// signature that explains this one. Null when there is none.
const KnownIssue* FindWaiver(const Graph& graph, const Ruling& ruling,
                             const std::string& cudnn,
                             const KnownIssues& issues,
                             const std::string& mlir = "");

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_WAIVER_H_
