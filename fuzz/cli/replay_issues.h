// Which known issues explain what `replay` has found.

#ifndef TENSORSIFT_FUZZ_CLI_REPLAY_ISSUES_H_
#define TENSORSIFT_FUZZ_CLI_REPLAY_ISSUES_H_

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "engine/rules/known_issue.h"
#include "fuzz/judge/judge.h"
#include "fuzz/triage/attribution.h"

namespace tensorsift {

struct Explanation {
  struct Root {
    const KnownIssue* issue;  // Null for a root that is not known.
    Match match;
    std::vector<std::string> engines;
  };
  std::vector<Root> roots;
  // Whether all that fails in the worst way is known.
  bool is_known = false;
};

// Runs the case without the triggers of the issues that fit it.
Explanation Explain(Engine& engine, const Case& test_case,
                    const Outcome& outcome, const KnownIssues& issues,
                    const KnownIssues* guard);

// Adds to the case's line of JSON, which lists its plans already.
void AddExplanation(const Explanation& explanation, nlohmann::json& line);
std::string Describe(const Explanation& explanation);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_REPLAY_ISSUES_H_
