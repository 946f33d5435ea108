// Formats a gate's result as JUnit XML, which CI systems show as a list of
// tests.

#include <map>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/report/gate_reports.h"
#include "fuzz/report/templates.h"

namespace tensorsift::report {

std::string FormatJunit(const gate::GateRun& run,
                        const gate::Decision& decision) {
  const gate::Results& results = run.results;

  std::map<size_t, std::string> past_limit;
  for (const gate::PlanPair& pair : decision.too_slow)
    past_limit.try_emplace(pair.index, "slower: " + gate::DescribeTimes(pair));
  for (const gate::PlanPair& pair : decision.too_large)
    past_limit.try_emplace(pair.index,
                           "more memory: " + gate::DescribeWorkspaces(pair));
  // The most serious change of each case that concerns the candidate's results.
  std::map<size_t, const gate::CaseDiff*> most_serious;
  for (const gate::CaseDiff& diff : run.diffs) {
    const gate::CaseDiff*& kept = most_serious[diff.index];
    if (!gate::IsAboutBaselineFailure(diff.change) &&
        (kept == nullptr || diff.change < kept->change))
      kept = &diff;
  }
  nlohmann::json suite = {{"cudnn", results.environment.cudnn},
                          {"cases", nlohmann::json::array()},
                          {"failure", 0},
                          {"error", 0},
                          {"skipped", 0}};
  const auto add_test = [&](absl::string_view group, absl::string_view name,
                            absl::string_view warnings = "") {
    suite["cases"].push_back(
        {{"group", group}, {"name", name}, {"warnings", warnings}});
  };
  // Gives the test that was added last a result other than a pass.
  const auto mark = [&](const char* element, absl::string_view message,
                        absl::string_view text = "") {
    suite[element] = suite[element].get<int>() + 1;
    suite["cases"].back()["child"] = {
        {"element", element}, {"message", message}, {"text", text}};
  };
  if (decision.colour == gate::Colour::kUndecided) {
    add_test("gate", "the gate could be decided");
    mark("error", decision.reason);
  }
  for (const std::string& sentence : decision.program_past_limit) {
    add_test("program", "the program is within --max-slowdown");
    mark("failure", sentence);
  }
  for (const importer::LeftOut& entry : run.coverage.left_out) {
    add_test("left_out", entry.reason);
    mark(run.coverage.allows_unchecked ? "skipped" : "error",
         absl::StrCat("not checked; calls: ", entry.calls), entry.first);
  }
  if (!run.coverage.assumed.empty())
    add_test("assumed", "what the logs did not say",
             absl::StrJoin(run.coverage.assumed, "\n"));
  const Verdict checked =
      results.environment.gpu.empty() ? Verdict::kPlanned : Verdict::kPass;
  for (size_t index = 0; index < results.cases.size(); ++index) {
    const gate::CaseResult& result = results.cases[index];
    const gate::CaseDiff* diff = most_serious[index];
    add_test(Name(result.origin), result.name,
             absl::StrJoin(result.warnings, "\n"));
    if (past_limit.contains(index) &&
        (diff == nullptr || !gate::FailsGate(diff->change))) {
      mark("failure", past_limit[index]);
    } else if (diff != nullptr) {
      mark(gate::FailsGate(diff->change) ? "failure" : "skipped",
           absl::StrCat(Name(diff->change), ": ", diff->cause),
           absl::StrCat(Name(diff->diagnosis.verdict), ": ",
                        diff->diagnosis.reason, "\n", diff->why));
    } else if (result.verdict != checked &&
               result.verdict != Verdict::kRefused) {
      mark("skipped", Name(result.verdict), result.reason);
    }
  }
  suite["tests"] = suite["cases"].size();
  return Render(JunitTemplate(), suite);
}

}  // namespace tensorsift::report
