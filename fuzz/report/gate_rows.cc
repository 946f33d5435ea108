// Words the rows and the sentences of a gate's reports.

#include "fuzz/report/gate_rows.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace tensorsift::report {

namespace {

// Returns text such as "1 case" or "2 cases".
std::string Count(int64_t count, const char* noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// Returns the list with the user's own cases first, and otherwise in its order.
RowList UserCasesFirst(const RowList& list) {
  RowList sorted{list.heading};
  for (const bool own : {true, false}) {
    for (const Row& row : list.rows) {
      if ((row.origin == gate::Origin::kUser) == own)
        sorted.rows.push_back(row);
    }
  }
  return sorted;
}

void AddProgramCost(const gate::ProgramCost& cost,
                    std::vector<std::string>& sentences) {
  const auto describe = [](const gate::ProgramTotals& totals) {
    return absl::StrCat(
        judge::FormatTime(totals.kernels.microseconds), " in ",
        Count(totals.graphs, "graph"),
        totals.untimed_plans > 0
            ? absl::StrCat(", without ",
                           Count(totals.untimed_plans, "untimed plan"))
            : "");
  };
  sentences.push_back(absl::StrCat(
      cost.is_by_kernels ? "Its kernels in cuDNN: "
                         : "Its calls of cuDNN, timed without CUPTI: ",
      cost.before ? describe(*cost.before) + " -> " : "", describe(cost.now)));
  if (cost.shared.graphs > 0)
    absl::StrAppendFormat(
        &sentences.back(), "; %s (noise %.1f%%) on the graphs that ran on both",
        gate::FormatChange(cost.Slowdown()),
        100 * (cost.shared.before.noise + cost.shared.now.noise));
  if (cost.now.built_plans > 0 || (cost.before && cost.before->built_plans > 0))
    sentences.push_back("It builds " + gate::DescribeBuilding(cost));
  if (const std::optional<gate::SizeFamily>& family = cost.family)
    sentences.push_back(absl::StrCat(
        family->graphs, " graphs like ", family->example,
        " differ only in one size, from ", family->least, " to ", family->most,
        ". Padding that size would save most of their plans"));
}

}  // namespace

const char* HeadingOf(gate::Change change) {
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

std::vector<RowList> ListsOfDiffs(const gate::GateRun& run) {
  std::vector<RowList> lists;
  for (gate::Change change : AllValues<gate::Change>()) {
    if (change == gate::Change::kUndecidable ||
        (change == gate::Change::kEngineAbsent &&
         std::ranges::count(run.diffs, change, &gate::CaseDiff::change) == 0))
      continue;
    RowList list{HeadingOf(change)};
    for (const gate::CaseDiff& diff : run.diffs) {
      if (diff.change != change) continue;
      const gate::CaseResult& result = run.results.cases[diff.index];
      list.rows.push_back(
          {result.name,
           absl::StrCat(gate::IsAboutBaselineFailure(change) ? "was " : "",
                        Name(diff.diagnosis.verdict), " (", diff.cause, "); ",
                        diff.why),
           result.origin});
    }
    lists.push_back(UserCasesFirst(list));
  }
  return lists;
}

std::vector<RowList> ListsOfDecision(const gate::GateRun& run,
                                     const gate::Decision& decision) {
  std::vector<RowList> lists = {{"Not run"}};
  for (const gate::NotRun& entry : decision.not_run)
    lists[0].rows.push_back(
        {entry.name, absl::StrCat(Name(entry.verdict), ": ", entry.reason),
         entry.origin});
  if (!run.baseline) return lists;
  const auto add = [&](const char* heading,
                       const std::vector<gate::PlanPair>& pairs,
                       std::string (*describe)(const gate::PlanPair&)) {
    RowList list{heading};
    for (const gate::PlanPair& pair : pairs) {
      const gate::CaseResult& result = run.results.cases[pair.index];
      list.rows.push_back({result.name, describe(pair), result.origin});
    }
    lists.push_back(UserCasesFirst(list));
  };
  add("Slower", decision.performance.slower, gate::DescribeTimes);
  add("More memory", decision.performance.more_memory,
      gate::DescribeWorkspaces);
  add("Default plan changed", decision.performance.default_changed,
      gate::DescribeTimes);
  return lists;
}

std::vector<RowList> ListsOfCoverage(const gate::Coverage& coverage) {
  std::vector<RowList> lists = {
      {"Left out of the cases", {}, /*is_shown_whole=*/true}, {"Assumed"}};
  for (const importer::LeftOut& entry : coverage.left_out)
    lists[0].rows.push_back({entry.calls > 0       ? Count(entry.calls, "call")
                             : entry.first.empty() ? "the program"
                                                   : entry.first,
                             entry.reason, gate::Origin::kUser});
  for (const std::string& assumption : coverage.assumed)
    lists[1].rows.push_back(
        {"the logs lack it", assumption, gate::Origin::kUser});
  std::erase_if(lists, [](const RowList& list) { return list.rows.empty(); });
  return lists;
}

std::string NameOfLibrary(const Environment& environment) {
  return absl::StrCat("cuDNN ", environment.cudnn,
                      environment.is_jit_only() ? " (JIT-only)" : "");
}

int64_t CountExecuted(const gate::Results& results) {
  return std::ranges::count_if(
      results.cases,
      [](const gate::CaseResult& result) { return result.runs > 0; });
}

int64_t CountPlanRuns(const gate::Results& results) {
  int64_t runs = 0;
  for (const gate::CaseResult& result : results.cases) runs += result.runs;
  return runs;
}

std::string DescribeWhatRan(const gate::GateRun& run,
                            const gate::Decision& decision) {
  const gate::Results& results = run.results;
  std::string text = absl::StrCat(
      Count(std::ssize(results.cases), "case"), " on ",
      NameOfLibrary(results.environment), ", ",
      results.environment.gpu.empty()
          ? "planned only. No kernel was executed."
          : absl::StrCat(CountExecuted(results), " of them executed in ",
                         CountPlanRuns(results), " plan runs."));
  if (!std::ranges::all_of(results.cases, &gate::CaseResult::all_compiled))
    absl::StrAppend(&text, " Not every kernel was compiled.");
  if (!run.coverage.left_out.empty())
    absl::StrAppend(&text, " Part of the program was not checked.");
  if (const int64_t wrong = decision.own_cases_still_wrong; wrong > 0)
    absl::StrAppend(&text, " ", wrong, " of your cases ",
                    wrong == 1 ? "is" : "are",
                    run.baseline ? " wrong on both releases."
                                 : " wrong, through a known issue.");
  return text;
}

std::vector<std::string> DescribeProgram(const gate::GateRun& run,
                                         const gate::Decision& decision) {
  std::vector<std::string> sentences;
  if (run.coverage.calls > 0 && !run.is_shard)
    sentences.push_back(absl::StrCat(
        "Your program's calls into cuDNN: ", decision.checked_calls, " of ",
        run.coverage.calls, " were checked (",
        100 * decision.checked_calls / run.coverage.calls, "%)"));
  sentences.insert(sentences.end(), run.notes.begin(), run.notes.end());
  if (run.reused_results > 0)
    sentences.push_back(absl::StrCat(
        "Results of the baseline that were reused from an earlier gate: ",
        run.reused_results, " (--rerun-baseline runs them again)"));
  if (decision.program) {
    AddProgramCost(*decision.program, sentences);
  } else if (decision.performance.total) {
    sentences.push_back(
        absl::StrCat(run.coverage.left_out.empty()
                         ? "Your model's time in cuDNN: "
                         : "The time of the checked graphs alone: ",
                     gate::DescribeTotal(*decision.performance.total)));
  }
  return sentences;
}

std::vector<std::string> Overview(const gate::GateRun& run,
                                  const gate::Decision& decision) {
  const std::string& gpu = run.results.environment.gpu;
  std::vector<std::string> sentences;
  if (!run.results.cases.empty())
    sentences.push_back(absl::StrCat(
        DescribeWhatRan(run, decision),
        gpu.empty() ? "" : absl::StrCat(" The GPU is ", gpu, "."),
        run.baseline
            ? absl::StrCat(" The baseline is ",
                           NameOfLibrary(run.baseline->environment), ".")
            : " There is no baseline."));
  if (decision.colour == gate::Colour::kUndecided)
    sentences.push_back(
        absl::StrCat("It is undecided because ", decision.reason, "."));
  if (const size_t past = decision.too_slow.size() + decision.too_large.size();
      past > 0)
    sentences.push_back(absl::StrCat("Plans past the limit of ",
                                     gate::FormatChange(*run.max_slowdown),
                                     ": ", past, "."));
  for (const std::string& sentence : decision.program_past_limit)
    sentences.push_back(
        absl::StrCat("The program is past --max-slowdown: ", sentence, "."));
  for (const std::string& sentence : DescribeProgram(run, decision))
    sentences.push_back(sentence + ".");
  return sentences;
}

}  // namespace tensorsift::report
