#include "fuzz/cli/replay_issues.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/cli/terminal.h"

namespace tensorsift {

Explanation Explain(Engine& engine, const Case& test_case,
                    const Outcome& outcome, const KnownIssues& issues,
                    const KnownIssues* guard) {
  const auto probe = [&](const Case& changed, const PlanChoice& plans) {
    Outcome tried = Judge(engine, changed,
                          {.plans = plans,
                           .guard = guard,
                           .retry_faults_on_plain_buffers = false,
                           .stop_at_first_finding = true});
    // An experiment that cannot be made leaves the issue likely.
    if (tried.verdict == Verdict::kHarnessError)
      tried.verdict = Verdict::kRefused;
    return tried;
  };
  Explanation explanation;

  for (const Failure& failure : FailuresOf(test_case, outcome)) {
    const std::vector<Part> parts = FindIssues(failure, Suspects(issues), probe)
                                        .value_or(std::vector<Part>());
    if (explanation.roots.empty())
      explanation.is_known =
          !parts.empty() && std::ranges::all_of(parts, [](const Part& part) {
            return part.attribution.issue != nullptr;
          });
    for (const auto& [some, found] : parts) {
      auto root = std::ranges::find(explanation.roots, found.issue,
                                    &Explanation::Root::issue);
      if (root == explanation.roots.end())
        root = explanation.roots.insert(root, {found.issue, found.match});
      std::ranges::copy(some.engines, std::back_inserter(root->engines));
    }
  }
  return explanation;
}

void AddExplanation(const Explanation& explanation, nlohmann::json& line) {
  line["known_issue"] = "";
  line["known_issues"] = nlohmann::json::array();
  for (const auto& [issue, match, engines] : explanation.roots) {
    if (issue == nullptr) continue;
    const nlohmann::json tie = {{"known_issue", issue->id},
                                {"match", Name(match)}};
    if (explanation.is_known && line["known_issues"].empty()) line.update(tie);
    line["known_issues"].push_back(
        {{"id", issue->id}, {"match", Name(match)}, {"engines", engines}});
    for (nlohmann::json& plan : line["plans"]) {
      if (!plan["signature"].get<std::string>().empty() &&
          !plan.contains("match") &&
          std::ranges::count(engines,
                             EngineOf(plan["name"].get<std::string>())) > 0)
        plan.update(tie);
    }
  }
}

std::string Describe(const Explanation& explanation) {
  std::string text;
  const bool has_several = explanation.roots.size() > 1;
  for (const auto& [issue, match, engines] : explanation.roots) {
    if (issue == nullptr && !has_several) continue;
    absl::StrAppend(&text, "  ",
                    has_several && !engines.empty()
                        ? absl::StrJoin(engines, ", ") + ": "
                        : "",
                    issue == nullptr
                        ? "no known issue explains it"
                        : absl::StrCat(match == Match::kLikely ? "likely " : "",
                                       Printable(issue->ToString())),
                    "\n");
  }
  return text;
}

}  // namespace tensorsift
