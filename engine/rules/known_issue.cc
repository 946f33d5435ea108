// Matches graphs and plans against the rules of known issues, and holds the
// built-in issues.

#include "engine/rules/known_issue.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/plan.h"
#include "engine/graph/traits.h"
#include "engine/ops/mma_instruction.h"

namespace tensorsift {

// Returns the text of corpus/known_issues.json. The build generates this
// function.
const char* KnownIssuesText();

bool IsEngineName(absl::string_view name) {
  return name == kTransformPlan || name == kOpenSourcePlan ||
         IsMlirStage(name) || absl::StartsWith(name, "cudnn") ||
         (absl::ConsumePrefix(&name, "eng") && !name.empty() &&
          std::ranges::all_of(name, absl::ascii_isdigit));
}

bool Condition::IsMetBy(const std::string& graph_families,
                        const std::vector<std::string>& traits) const {
  const auto holds = [&](const std::string& trait) {
    return std::ranges::count(traits, trait) > 0;
  };
  const auto is_part = [&](const std::string& family) {
    return absl::c_linear_search(absl::StrSplit(graph_families, '+'), family);
  };
  return (families.empty() ||
          std::ranges::count(families, graph_families) > 0) &&
         (has.empty() || std::ranges::any_of(has, is_part)) &&
         std::ranges::all_of(all, holds) &&
         (any.empty() || std::ranges::any_of(any, holds)) &&
         std::ranges::none_of(none, holds);
}

bool KnownIssue::EndsWorkerOn(const Version& cudnn) const {
  const auto is_fatal = [](const std::string& name) {
    return EndsWorker(FromName<Verdict>(name).value_or(Verdict::kPass));
  };
  return std::ranges::any_of(seen, [&](const Observation& observation) {
    return observation.version == cudnn &&
           std::ranges::any_of(observation.verdicts, is_fatal);
  });
}

bool KnownIssue::Covers(absl::string_view plan, Api plan_api) const {
  // An issue without engines affects every plan of its own API, but not the
  // guard's way around that API through cudnnTransformTensor.
  return engines.empty() ? plan_api != Api::kTransform
                         : std::ranges::count(engines, EngineOf(plan)) > 0 ||
                               (api == Api::kLegacy &&
                                std::ranges::count(engines, plan) > 0);
}

bool KnownIssue::MayShowOn(Pattern data) const {
  return patterns.empty() || std::ranges::count(patterns, data) > 0;
}

std::string KnownIssue::ToString() const {
  return absl::StrCat("known issue ", id, ": ", title,
                      advice.empty() ? "" : ". ", advice);
}

const KnownIssues& BuiltInKnownIssues() {
  // A unit test checks that the built-in file parses, so value() is safe.
  static const auto* const kIssues =
      new KnownIssues(ParseKnownIssues(KnownIssuesText()).value());
  return *kIssues;
}

std::vector<const KnownIssue*> IssuesMatching(const Topology& topology,
                                              const KnownIssues& issues,
                                              Library library) {
  std::vector<const KnownIssue*> met;
  if (issues.empty()) return met;
  const std::string families = FamiliesOf(topology.graph());
  const std::vector<std::string> traits = TraitsOf(topology);
  const auto meets = [&](const Condition& condition) {
    return condition.IsMetBy(families, traits);
  };
  for (const KnownIssue& issue : issues) {
    if (issue.library == library && issue.IsAboutApiOf(topology.graph()) &&
        std::ranges::any_of(issue.when, meets))
      met.push_back(&issue);
  }
  return met;
}

}  // namespace tensorsift
