#include "fuzz/report/gate_rows.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>

namespace tensorsift {

namespace {

RowList OwnFirst(const RowList& list) {
  RowList sorted{list.heading};
  for (const bool own : {true, false}) {
    for (const Row& row : list.rows) {
      if ((row.origin == Origin::kUser) == own) sorted.rows.push_back(row);
    }
  }
  return sorted;
}

}  // namespace

const char* HeadingOf(Change change) {
  constexpr std::array kHeadings = {"New failures",
                                    "Lost support",
                                    "Flaky",
                                    "Fixed",
                                    "Known failures",
                                    "No longer checked",
                                    "",
                                    "Not fixed: the engine is absent"};
  return kHeadings.at(static_cast<size_t>(change));
}

std::vector<RowList> ListsOfDiffs(const GateRun& run) {
  std::vector<RowList> lists;
  for (Change change : AllValues<Change>()) {
    if (change == Change::kUndecidable ||
        (change == Change::kEngineAbsent &&
         std::ranges::count(run.diffs, change, &CaseDiff::change) == 0))
      continue;
    RowList list{HeadingOf(change)};
    for (const CaseDiff& diff : run.diffs) {
      if (diff.change != change) continue;
      const CaseResult& result = run.results.cases[diff.index];
      list.rows.push_back({result.name,
                           absl::StrCat(IsOfThePast(change) ? "was " : "",
                                        Name(diff.diagnosis.verdict), " (",
                                        diff.cause, "); ", diff.why),
                           result.origin});
    }
    lists.push_back(OwnFirst(list));
  }
  return lists;
}

std::vector<RowList> ListsOfDecision(const GateRun& run,
                                     const Decision& decision) {
  std::vector<RowList> lists = {{"Not run"}};
  for (const NotRun& entry : decision.not_run)
    lists[0].rows.push_back(
        {entry.name, absl::StrCat(Name(entry.verdict), ": ", entry.reason),
         entry.origin});
  if (!run.baseline) return lists;
  const auto add = [&](const char* heading, const std::vector<PlanPair>& pairs,
                       std::string (*describe)(const PlanPair&)) {
    RowList list{heading};
    for (const PlanPair& pair : pairs) {
      const CaseResult& result = run.results.cases[pair.index];
      list.rows.push_back({result.name, describe(pair), result.origin});
    }
    lists.push_back(OwnFirst(list));
  };
  add("Slower", decision.performance.slower, DescribeTimes);
  add("More memory", decision.performance.more_memory, DescribeWorkspaces);
  add("Default plan changed", decision.performance.default_changed,
      DescribeTimes);
  return lists;
}

std::string NameOfLibrary(const Environment& environment) {
  return absl::StrCat("cuDNN ", environment.cudnn,
                      environment.cudnn_config == "jit" ? " (JIT-only)" : "");
}

int64_t CountExecuted(const Results& results) {
  return std::ranges::count_if(
      results.cases, [](const CaseResult& result) { return result.runs > 0; });
}

int64_t CountPlanRuns(const Results& results) {
  int64_t runs = 0;
  for (const CaseResult& result : results.cases) runs += result.runs;
  return runs;
}

std::string DescribeExtent(const Results& results) {
  return absl::StrCat(
      results.cases.size(), results.cases.size() == 1 ? " case" : " cases",
      " on ", NameOfLibrary(results.environment), ", ",
      results.environment.gpu.empty()
          ? "planned only. No kernel was executed."
          : absl::StrCat(CountExecuted(results), " of them executed in ",
                         CountPlanRuns(results), " plan runs."));
}

std::vector<std::string> Overview(const GateRun& run,
                                  const Decision& decision) {
  const std::string& gpu = run.results.environment.gpu;
  std::vector<std::string> sentences = {absl::StrCat(
      DescribeExtent(run.results),
      gpu.empty() ? "" : absl::StrCat(" The GPU is ", gpu, "."),
      run.baseline ? absl::StrCat(" The baseline is ",
                                  NameOfLibrary(run.baseline->environment), ".")
                   : " There is no baseline.")};
  if (!decision.reason.empty())
    sentences.push_back(
        absl::StrCat("It is undecided because ", decision.reason, "."));
  if (!decision.too_slow.empty())
    sentences.push_back(absl::StrCat("Plans past the limit of ",
                                     FormatChange(*run.max_slowdown), ": ",
                                     decision.too_slow.size(), "."));
  if (decision.performance.total)
    sentences.push_back(absl::StrCat("Your model's time in cuDNN: ",
                                     DescribeTotal(*decision.performance.total),
                                     "."));
  return sentences;
}

}  // namespace tensorsift
