// Lists a gate's differences by their cause, cut to a length that fits a
// terminal, and in full as JSON.

#include "fuzz/report/gate_summary.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>

#include "fuzz/import/case_name.h"
#include "fuzz/report/gate_rows.h"
#include "fuzz/report/program_summary.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::report {

namespace {

using DiffsOfCause = std::vector<const gate::CaseDiff*>;

// Appends a line that is made of `parts`, with its control characters escaped.
void AddLine(std::string& text, const auto&... parts) {
  absl::StrAppend(&text, sys::Printable(absl::StrCat(parts...)), "\n");
}

// Groups the diffs of one kind of change by their cause. Groups with a case
// from a file come before those of the suite alone, and larger groups before
// smaller ones.
std::vector<DiffsOfCause> GroupDiffsByCause(const gate::GateRun& run,
                                            gate::Change change) {
  std::map<std::string, DiffsOfCause> by_cause;
  for (const gate::CaseDiff& diff : run.diffs) {
    if (diff.change == change) by_cause[diff.cause].push_back(&diff);
  }
  std::vector<DiffsOfCause> groups;
  groups.reserve(by_cause.size());
  for (auto& [cause, group] : by_cause) groups.push_back(std::move(group));
  std::ranges::sort(groups, {}, [&](const DiffsOfCause& group) {
    return std::tuple(
        run.results.cases[group.front()->index].origin == gate::Origin::kSuite,
        -std::ssize(group), group.front()->cause);
  });
  return groups;
}

std::string SummarySection(const gate::GateRun& run, gate::Change change) {
  constexpr size_t kReasonLength = 160;
  // Every group that makes the gate red or has one of the user's cases is
  // listed. Only this many others are, so that they do not bury those.
  constexpr int kMildGroups = 8;
  std::string text = absl::StrCat(
      HeadingOf(change), ": ",
      std::ranges::count(run.diffs, change, &gate::CaseDiff::change), "\n");
  int shown = 0;
  int hidden = 0;
  for (const DiffsOfCause& group : GroupDiffsByCause(run, change)) {
    const auto origin = [&](const gate::CaseDiff* diff) {
      return run.results.cases[diff->index].origin;
    };
    const bool has_own =
        std::ranges::count(group, gate::Origin::kUser, origin) > 0;
    if (!gate::FailsGate(change) && !has_own && ++shown > kMildGroups) {
      ++hidden;
      continue;
    }
    AddLine(text, "  ", group.front()->cause, " (", group.size(), ")");
    for (const gate::CaseDiff* diff : group) {
      const bool wanted =
          origin(diff) == gate::Origin::kUser ||
          (change != gate::Change::kKnown &&
           (origin(diff) == gate::Origin::kCorpus || diff == group.front()));
      if (!wanted) continue;
      AddLine(text, "    ", run.results.cases[diff->index].name, ": ",
              gate::IsAboutBaselineFailure(change) ? "was " : "",
              Name(diff->diagnosis.verdict), "; ", diff->why);
      if (!gate::IsAboutBaselineFailure(change))
        AddLine(text, "      ",
                diff->diagnosis.reason.substr(0, kReasonLength));
    }
  }
  if (hidden > 0)
    AddLine(text, "  and ", hidden,
            " more groups, which --json and --junit list");
  return text;
}

std::string SummarySection(const RowList& list, size_t most) {
  std::string text = absl::StrCat(list.heading, ": ", list.rows.size(), "\n");
  for (size_t i = 0; i < std::min(list.rows.size(), most); ++i)
    AddLine(text, "  ", list.rows[i].name, ": ", list.rows[i].text);
  if (list.rows.size() > most)
    AddLine(text, "  and ", list.rows.size() - most,
            " more, which --json and --html list");
  return text;
}

// Returns every list of the gate, each cut to a few rows.
std::string SummaryOfLists(const gate::GateRun& run,
                           const gate::Decision& decision) {
  constexpr size_t kRowsOfEach = 5;
  std::string text;
  for (gate::Change change : AllValues<gate::Change>()) {
    if (change < gate::Change::kUnchecked ||
        (change != gate::Change::kUndecidable &&
         std::ranges::count(run.diffs, change, &gate::CaseDiff::change) > 0))
      text += SummarySection(run, change);
  }
  const std::vector<RowList> lists = ListsOfDecision(run, decision);
  if (const std::vector<Row>& not_run = lists.front().rows; !not_run.empty())
    text += SummarySection(
        lists.front(),
        std::max<size_t>(
            kRowsOfEach,
            std::ranges::count(not_run, gate::Origin::kUser, &Row::origin)));
  for (const RowList& list : ListsOfCoverage(run.coverage))
    text += SummarySection(list, list.is_shown_whole ? SIZE_MAX : kRowsOfEach);
  for (size_t i = 1; i < lists.size(); ++i) {
    if (!lists[i].rows.empty() || !decision.performance.timed.empty())
      text += SummarySection(
          lists[i],
          std::max(kRowsOfEach, i == 1 ? decision.too_slow.size() : 0));
  }
  for (const gate::CaseResult& result : run.results.cases) {
    for (const std::string& warning : result.warnings)
      AddLine(text, "Warning: ", result.name, ": ", warning);
  }
  for (const std::string& sentence : DescribeProgram(run, decision))
    AddLine(text, sentence);
  if (!decision.too_large.empty())
    AddLine(text,
            "Workspaces past --max-slowdown: ", decision.too_large.size());
  if (!decision.too_slow.empty())
    AddLine(text, "Past --max-slowdown: ", decision.too_slow.size(), " of ",
            decision.performance.timed.size(), " plans timed");
  return text;
}

nlohmann::json TimeJson(const judge::PlanTime& time) {
  return {{"microseconds", time.microseconds}, {"noise", time.noise}};
}

nlohmann::json TotalsJson(const gate::ProgramTotals& totals) {
  return {{"graphs", totals.graphs},
          {"built_plans", totals.built_plans},
          {"build_seconds", totals.build_seconds},
          {"kernel_seconds", totals.kernels.microseconds / 1e6},
          {"untimed_plans", totals.untimed_plans},
          {"workspace_bytes", totals.workspace_bytes},
          {"frontend", totals.frontend}};
}

nlohmann::json ProgramJson(const gate::Decision& decision) {
  const gate::ProgramCost& cost = *decision.program;
  nlohmann::json json = {
      {"baseline", cost.before ? TotalsJson(*cost.before) : nlohmann::json()},
      {"candidate", TotalsJson(cost.now)},
      {"past_limit", decision.program_past_limit},
      {"size_family", nullptr}};
  if (const std::optional<gate::SizeFamily>& family = cost.family)
    json["size_family"] = {{"example", family->example},
                           {"graphs", family->graphs},
                           {"least", family->least},
                           {"most", family->most}};
  return json;
}

nlohmann::json PairsJson(const gate::Results& results,
                         const std::vector<gate::PlanPair>& pairs) {
  const auto side_json = [](const gate::PlanPair::Side& side) {
    nlohmann::json json = {{"plan", side.plan},
                           {"workspace_bytes", side.cost.workspace_bytes}};
    if (side.cost.time) json.update(TimeJson(*side.cost.time));
    return json;
  };
  nlohmann::json list = nlohmann::json::array();
  for (const gate::PlanPair& pair : pairs) {
    list.push_back({{"case", results.cases[pair.index].name},
                    {"before", side_json(pair.before)},
                    {"after", side_json(pair.now)}});
    if (pair.IsTimed()) list.back()["slowdown_percent"] = 100 * pair.Slowdown();
  }
  return list;
}

}  // namespace

std::string GateSummary(const gate::GateRun& run,
                        const gate::Decision& decision, bool painted) {
  const bool has_only_program =
      decision.program &&
      std::ranges::all_of(run.results.cases,
                          [](const gate::CaseResult& result) {
                            return result.observed.has_value();
                          });
  const std::string text = has_only_program ? ProgramSummary(run, decision)
                                            : SummaryOfLists(run, decision);
  const absl::string_view colour = Name(decision.colour);
  return absl::StrCat(
      text, run.is_shard ? "This shard" : "The gate", " is ",
      painted ? sys::Paint(colour, decision.colour == gate::Colour::kGreen
                                       ? sys::Tone::kGood
                                       : sys::Tone::kBad)
              : std::string(colour),
      ": ", DescribeWhatRan(run, decision), "\n");
}

nlohmann::json GateJson(const gate::GateRun& run,
                        const gate::Decision& decision) {
  const gate::Results& results = run.results;
  const gate::Performance& performance = decision.performance;
  nlohmann::json json = {
      {"gate", Name(decision.colour)},
      {"reason", decision.reason},
      {"cases", results.cases.size()},
      {"executed", CountExecuted(results)},
      {"plan_runs", CountPlanRuns(results)},
      {"warnings", nlohmann::json::array()},
      {"not_run", nlohmann::json::array()},
      {"default_changed", PairsJson(results, performance.default_changed)},
      {"slower", PairsJson(results, performance.slower)},
      {"more_memory", PairsJson(results, performance.more_memory)},
      {"timed", PairsJson(results, performance.timed)},
      {"coverage",
       {{"calls", run.coverage.calls},
        {"checked_calls", decision.checked_calls},
        {"left_out", run.coverage.left_out},
        {"assumed", run.coverage.assumed}}},
      {"own_cases_still_wrong", decision.own_cases_still_wrong},
      {"notes", run.notes},
      {"environment", results.environment}};
  if (decision.program) json["program"] = ProgramJson(decision);
  if (const std::optional<gate::ProgramTime>& total = performance.total)
    json["total"] = {{"before", TimeJson(total->before)},
                     {"after", TimeJson(total->now)},
                     {"graphs", total->graphs},
                     {"executions", total->executions}};
  for (const gate::NotRun& entry : decision.not_run)
    json["not_run"].push_back({{"case", entry.name},
                               {"verdict", Name(entry.verdict)},
                               {"reason", entry.reason}});
  for (const gate::CaseResult& result : results.cases) {
    for (const std::string& warning : result.warnings)
      json["warnings"].push_back({{"case", result.name}, {"warning", warning}});
  }
  for (gate::Change change : AllValues<gate::Change>()) {
    if (change != gate::Change::kUndecidable)
      json[std::string(Name(change))] = nlohmann::json::array();
  }
  for (const gate::CaseDiff& diff : run.diffs) {
    if (diff.change == gate::Change::kUndecidable) continue;
    json[std::string(Name(diff.change))].push_back(
        {{"case", results.cases[diff.index].name},
         {"verdict", Name(diff.diagnosis.verdict)},
         {"reason", diff.diagnosis.reason},
         {"signature", diff.diagnosis.signature.text},
         {"plans", diff.plans},
         {"description",
          importer::DescribeGraph(results.cases[diff.index].test_case.graph)},
         {"only_tried", gate::IsOnlyTried(results.cases[diff.index], diff)},
         {"cause", diff.cause},
         {"why", diff.why}});
  }
  return json;
}

}  // namespace tensorsift::report
