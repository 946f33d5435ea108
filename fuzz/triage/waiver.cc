#include "fuzz/triage/waiver.h"

#include <algorithm>

#include "engine/graph/validator.h"
#include "fuzz/judge/signature.h"

namespace tensorsift {

const KnownIssue* FindWaiver(const Graph& graph, const Ruling& ruling,
                             const std::string& cudnn,
                             const KnownIssues& issues) {
  const auto was_seen = [&](const Sighting& sighting) {
    return sighting.cudnn == ParseVersion(cudnn) &&
           std::ranges::count(sighting.verdicts, Name(ruling.verdict)) > 0 &&
           Explains(sighting.signature, ruling.signature);
  };
  const Topology topology(graph);
  // An invalid graph has no traits for a condition to name, so its signature
  // decides.
  const bool valid = !Validate(topology);
  const std::vector<const KnownIssue*> met =
      valid ? IssuesOf(topology, issues) : std::vector<const KnownIssue*>();
  for (const KnownIssue& issue : issues) {
    if ((!valid || std::ranges::count(met, &issue) > 0) &&
        std::ranges::any_of(issue.seen, was_seen))
      return &issue;
  }
  return nullptr;
}

}  // namespace tensorsift
