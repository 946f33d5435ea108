#include "fuzz/triage/waiver.h"

#include <algorithm>

#include "engine/graph/validator.h"
#include "fuzz/judge/signature.h"

namespace tensorsift {

const KnownIssue* FindWaiver(const Graph& graph, const Ruling& ruling,
                             const std::string& cudnn,
                             const KnownIssues& issues, const std::string& mlir,
                             const std::vector<std::string>& failing_plans) {
  const Topology topology(graph);
  const bool valid = !Validate(topology);
  std::vector<std::string> culprits = failing_plans;
  if (const std::vector<std::string> parts = PartsOf(ruling.signature);
      !parts.empty() && parts.front().starts_with("eng"))
    culprits = {parts.front()};
  for (const KnownIssue& issue : issues) {
    // A sighting on "several engines" says nothing of those that the issue
    // lacks.
    if (!issue.engines.empty() && !culprits.empty() &&
        std::ranges::none_of(culprits, [&](const std::string& plan) {
          return issue.Covers(plan);
        }))
      continue;
    const auto was_seen = [&](const Sighting& sighting) {
      return (issue.target == Target::kMlir
                  ? sighting.mlir == ParseVersion(mlir)
                  : sighting.cudnn == ParseVersion(cudnn)) &&
             std::ranges::count(sighting.verdicts, Name(ruling.verdict)) > 0 &&
             Explains(sighting.signature, ruling.signature);
    };
    // An invalid graph has no traits for a condition to name, so its signature
    // decides.
    if (std::ranges::any_of(issue.seen, was_seen) &&
        (!valid || std::ranges::count(IssuesOf(topology, issues, issue.target),
                                      &issue) > 0))
      return &issue;
  }
  return nullptr;
}

}  // namespace tensorsift
