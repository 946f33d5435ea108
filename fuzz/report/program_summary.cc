// Picks the few lines that matter most to a program's owner.

#include "fuzz/report/program_summary.h"

#include <algorithm>
#include <functional>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/layout.h"
#include "fuzz/import/case_name.h"
#include "fuzz/report/gate_rows.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift::report {

namespace {

class Screen {
 public:
  Screen(const gate::GateRun& run, const gate::Decision& decision)
      : run_(run), decision_(decision) {}

  std::string Text() && {
    AddDiffs("Worse", [](const gate::CaseResult&, const gate::CaseDiff& diff) {
      return gate::FailsGate(diff.change);
    });
    const auto is_old = [](const gate::CaseDiff& diff) {
      return diff.change == gate::Change::kKnown ||
             diff.change == gate::Change::kFlaky;
    };
    AddDiffs(run_.baseline ? "Wrong on both releases"
                           : "Wrong, through a known issue",
             [&](const gate::CaseResult& result, const gate::CaseDiff& diff) {
               return is_old(diff) && !gate::IsOnlyTried(result, diff);
             });
    if (const int64_t tried = std::ranges::count_if(
            run_.diffs,
            [&](const gate::CaseDiff& diff) {
              return is_old(diff) &&
                     gate::IsOnlyTried(run_.results.cases[diff.index], diff);
            });
        tried > 0)
      Line("Old failures in plans that the autotuner tried and dropped: ",
           tried);
    if (const int64_t fixed = std::ranges::count(
            run_.diffs, gate::Change::kFixed, &gate::CaseDiff::change);
        fixed > 0)
      Line("Fixed: ", fixed);
    AddGaps();
    AddList("Past --max-slowdown", decision_.program_past_limit);
    for (const std::string& sentence : DescribeProgram(run_, decision_))
      Line(sentence);
    AddSlowerPlans();
    if (!next_.empty()) Line("Next: ", next_);
    return std::move(text_);
  }

 private:
  void Line(const auto&... parts) {
    absl::StrAppend(&text_, sys::Printable(absl::StrCat(parts...)), "\n");
  }

  void AddList(absl::string_view heading,
               const std::vector<std::string>& rows) {
    constexpr size_t kMostRows = 3;
    constexpr size_t kLongestRow = 240;
    if (rows.empty()) return;
    Line(heading, ": ", rows.size(),
         rows.size() > kMostRows ? ", which --json and --html list in full"
                                 : "");
    for (size_t i = 0; i < std::min(rows.size(), kMostRows); ++i)
      Line("  ", rows[i].substr(0, kLongestRow));
  }

  // Makes a replay of this plan the next command, unless there is one already.
  void SuggestReplay(const gate::CaseResult& result, const std::string& plan,
                     const char* flags = "") {
    if (!next_.empty()) return;
    const Environment& environment = run_.results.environment;
    const bool has_usual_frontend =
        environment.frontend ==
        worker::UsualFrontendOf(
            ParseVersion(environment.cudnn).value_or(Version()));
    next_ = absl::StrCat(
        "tensorsift replay ", sys::ShellWord(result.name),
        plan.empty() ? "" : " --plans " + sys::ShellWord(plan), flags,
        " --cudnn ", sys::ShellWord(environment.cudnn_path),
        has_usual_frontend ? "" : " --frontend " + environment.frontend);
  }

  // Lists the diffs for which `is_listed` holds, with the kept plans first.
  void AddDiffs(const char* heading,
                const std::function<bool(const gate::CaseResult&,
                                         const gate::CaseDiff&)>& is_listed) {
    std::vector<std::string> rows;
    for (const bool only_tried : {false, true}) {
      for (const gate::CaseDiff& diff : run_.diffs) {
        const gate::CaseResult& result = run_.results.cases[diff.index];
        if (!is_listed(result, diff) ||
            gate::IsOnlyTried(result, diff) != only_tried)
          continue;
        const auto kept = std::ranges::find_if(
            diff.plans,
            [&](const std::string& plan) { return result.IsKept(plan); });
        const std::string plan = kept != diff.plans.end() ? *kept
                                 : diff.plans.empty()     ? ""
                                                          : diff.plans.front();
        const judge::WrongMap& wrong = diff.diagnosis.wrong;
        rows.push_back(absl::StrCat(
            importer::DescribeGraph(result.test_case.graph), ": ",
            wrong.first.empty()
                ? std::string(Name(diff.diagnosis.verdict))
                : absl::StrCat(wrong.count, " of ", ElementCount(wrong.dim),
                               " elements of '", wrong.tensor, "' are wrong (",
                               judge::DescribeWorstError(diff.diagnosis), ")"),
            plan.empty() ? "" : absl::StrCat(" on ", EngineOf(plan)),
            only_tried ? ", which the autotuner tried" : "",
            gate::FailsGate(diff.change) ? "; " + diff.why : ""));
        SuggestReplay(result, plan);
      }
    }
    AddList(heading, rows);
  }

  void AddGaps() {
    std::vector<std::string> rows;
    for (const gate::NotRun& gap : decision_.not_run) {
      const auto result = std::ranges::find(run_.results.cases, gap.name,
                                            &gate::CaseResult::name);
      if (result == run_.results.cases.end()) continue;
      rows.push_back(absl::StrCat(
          importer::DescribeGraph(result->test_case.graph), ": ", gap.reason));
      SuggestReplay(*result, "used");
    }
    for (const importer::LeftOut& entry : run_.coverage.left_out)
      rows.push_back(entry.reason);
    AddList("Not checked", rows);
    if (next_.empty() && !run_.coverage.left_out.empty() &&
        !run_.coverage.allows_unchecked)
      next_ = "the same command with --allow-unchecked, to accept that";
  }

  // Lists the plans that lose the program the most time.
  void AddSlowerPlans() {
    const auto loss = [&](const gate::PlanPair& pair) {
      return (pair.now.cost.time->microseconds -
              pair.before.cost.time->microseconds) *
             static_cast<double>(run_.results.cases[pair.index]
                                     .observed.value_or(importer::PlanUse())
                                     .Runs());
    };
    constexpr double kLeastShare = 0.005;
    std::vector<gate::PlanPair> pairs = decision_.performance.slower;
    std::erase_if(pairs, [&](const gate::PlanPair& pair) {
      return loss(pair) <
             kLeastShare * decision_.program->now.kernels.microseconds;
    });
    std::ranges::sort(pairs, std::greater(), loss);
    std::vector<std::string> rows;
    for (gate::PlanPair& pair : pairs) {
      const gate::CaseResult& result = run_.results.cases[pair.index];
      SuggestReplay(result, "all", " --timing");
      for (std::string* plan : {&pair.before.plan, &pair.now.plan})
        *plan = std::string(EngineOf(*plan));
      rows.push_back(
          absl::StrCat(importer::DescribeGraph(result.test_case.graph), ": ",
                       gate::DescribeTimes(pair)));
    }
    AddList("Slower plans", rows);
  }

  const gate::GateRun& run_;
  const gate::Decision& decision_;
  std::string text_;
  std::string next_;  // The next command to run. May be empty.
};

}  // namespace

std::string ProgramSummary(const gate::GateRun& run,
                           const gate::Decision& decision) {
  return Screen(run, decision).Text();
}

}  // namespace tensorsift::report
