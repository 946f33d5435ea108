// Matches a failure against the observations that known issues record, one
// engine at a time.

#include "fuzz/judge/waiver.h"

#include <algorithm>
#include <set>

#include "engine/graph/validator.h"
#include "fuzz/judge/library_spec.h"

namespace tensorsift::judge {

namespace {

// Returns the engines that each need a known issue, or one empty name if
// planning itself failed.
std::set<std::string> EnginesToWaive(const Diagnosis& diagnosis,
                                     const std::vector<std::string>& plans) {
  if (!diagnosis.signature.engine.empty()) return {diagnosis.signature.engine};
  if (plans.empty()) return {""};
  std::set<std::string> engines;
  for (const std::string& plan : plans) engines.emplace(EngineOf(plan));
  return engines;
}

}  // namespace

const KnownIssue* FindWaiver(const Graph& graph, const Diagnosis& diagnosis,
                             const Environment& environment,
                             const KnownIssues& live_issues,
                             const std::vector<std::string>& failing_plans) {
  const Topology topology(graph);
  const bool valid = !FindViolation(topology);
  // `engine` is empty for a failure of planning.
  const auto waives = [&](const KnownIssue& issue, absl::string_view engine) {
    if (!issue.IsAboutApiOf(graph)) return false;
    if (!issue.engines.empty() && !engine.empty() && !issue.Covers(engine))
      return false;
    Signature alone = diagnosis.signature;
    if (std::exchange(alone.has_several_engines, false))
      alone.engine = std::string(engine);
    const LibrarySpec& spec = LibrarySpecOf(issue.library);
    const auto was_seen = [&](const Observation& observation) {
      return observation.version == ParseVersion(environment.*spec.version) &&
             std::ranges::count(observation.verdicts, Name(diagnosis.verdict)) >
                 0 &&
             (observation.cause.Explains(diagnosis.signature) ||
              observation.cause.Explains(alone.WithGeneratedText()));
    };
    // An invalid graph has no traits for an issue's rule to match, so its
    // signature alone decides.
    return std::ranges::any_of(issue.seen, was_seen) &&
           (!valid || std::ranges::count(
                          IssuesMatching(topology, live_issues, issue.library),
                          &issue) > 0);
  };
  const KnownIssue* first = nullptr;
  for (const std::string& engine : EnginesToWaive(diagnosis, failing_plans)) {
    const auto found = std::ranges::find_if(
        live_issues,
        [&](const KnownIssue& issue) { return waives(issue, engine); });
    if (found == live_issues.end()) return nullptr;
    if (first == nullptr) first = &*found;
  }
  return first;
}

}  // namespace tensorsift::judge
