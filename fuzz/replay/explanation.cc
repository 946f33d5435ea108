// Attributes each failure of a case to known issues, and groups the failing
// engines by issue.

#include "fuzz/replay/explanation.h"

#include <algorithm>
#include <iterator>

namespace tensorsift::replay {

Explanation Explain(Executor& executor, const Case& test_case,
                    const judge::Outcome& outcome, const KnownIssues& issues,
                    const KnownIssues* guard) {
  const auto probe = [&](const Case& changed, const judge::PlanChoice& plans) {
    judge::Outcome tried = judge::Judge(executor, changed,
                                        {.plans = plans,
                                         .guard = guard,
                                         .retry_faults_on_plain_buffers = false,
                                         .stop_at_first_finding = true});
    // A harness error counts as a refusal here, so that the issue stays a
    // likely explanation.
    if (tried.verdict == Verdict::kHarnessError)
      tried.verdict = Verdict::kRefused;
    return tried;
  };
  Explanation explanation;
  for (const judge::Failure& failure : judge::FailuresOf(test_case, outcome)) {
    const std::vector<triage::Part> parts =
        triage::FindIssues(failure, match::KnownBugs(issues), probe)
            .value_or(std::vector<triage::Part>());
    if (explanation.roots.empty())
      explanation.is_known =
          !parts.empty() &&
          std::ranges::all_of(parts, [](const triage::Part& part) {
            return part.attribution.issue != nullptr;
          });
    for (const auto& [some, found] : parts) {
      auto root = std::ranges::find(explanation.roots, found.issue,
                                    &Explanation::Root::issue);
      if (root == explanation.roots.end())
        root = explanation.roots.insert(
            root, {found.issue, found.match, found.reason});
      std::ranges::copy(some.engines, std::back_inserter(root->engines));
    }
  }
  return explanation;
}

}  // namespace tensorsift::replay
