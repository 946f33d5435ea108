// Lists a gate's causes and its other differences, cut to a length that fits a
// terminal, and in full as JSON.

#include "fuzz/report/gate_summary.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/import/case_name.h"
#include "fuzz/report/gate_causes.h"
#include "fuzz/report/gate_rows.h"
#include "fuzz/report/program_summary.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::report {

namespace {

using Lines = std::vector<std::string>;

// Returns a line that is made of `parts`, with its control characters escaped.
std::string Line(const auto&... parts) {
  return sys::Printable(absl::StrCat(parts...));
}

// The same, cut to a length that a terminal wraps at most once.
std::string ShortLine(const auto&... parts) {
  constexpr size_t kLongest = 200;
  return Line(absl::StrCat(parts...).substr(0, kLongest));
}

void Append(const Lines& more, Lines& lines) {
  lines.insert(lines.end(), more.begin(), more.end());
}

// Returns the lines of one cause. The user's own cases are always named.
Lines LinesOfCause(const gate::GateRun& run, const CauseEntry& cause,
                   size_t rank, bool in_detail) {
  Lines lines = {ShortLine("  ", rank, ". ", cause.title)};
  if (cause.cases.size() > 1)
    absl::StrAppend(&lines[0], " (", cause.cases.size(), " cases)");
  for (const gate::CaseDiff* diff : cause.diffs) {
    const gate::CaseResult& result = run.results.cases[diff->index];
    if (diff == cause.diffs.front() &&
        (in_detail || result.origin == gate::Origin::kUser)) {
      lines.push_back(Line("     ", result.name, ": ",
                           Name(diff->diagnosis.verdict), "; ", diff->why));
      lines.push_back(ShortLine("       ", diff->diagnosis.reason));
    } else if (result.origin == gate::Origin::kUser) {
      lines.push_back(Line("     ", result.name, ": ",
                           Name(diff->diagnosis.verdict), "; ", diff->why));
    }
  }
  if (!cause.folder.empty())
    lines.push_back(
        Line("     Reduced: ", (cause.folder / "report.md").string()));
  return lines;
}

// Lists the causes under their impacts, the worst first, until `room` lines are
// used. The causes that do not fit are counted.
Lines LinesOfCauses(const gate::GateRun& run, const gate::Decision& decision,
                    int64_t room) {
  constexpr size_t kCausesInDetail = 3;
  const std::vector<CauseEntry> causes = CauseEntriesOf(run, decision);
  const auto has_own_case = [&](const CauseEntry& cause) {
    return std::ranges::any_of(cause.diffs, [&](const gate::CaseDiff* diff) {
      return run.results.cases[diff->index].origin == gate::Origin::kUser;
    });
  };
  // Each impact that occurs gets its heading.
  std::map<gate::Impact, int> counts;
  for (const CauseEntry& cause : causes) ++counts[cause.impact];
  room -= std::ssize(counts);
  Lines lines;
  for (const auto& [impact, count] : counts) {
    // These are no news, so they take one line.
    if (impact == gate::Impact::kOldBug) {
      lines.push_back(
          Line(HeadingOf(impact), ": ", count, ". See --html or --json"));
      continue;
    }
    const size_t heading = lines.size();
    lines.push_back(Line(HeadingOf(impact), ": ", count,
                         count == 1 ? " cause" : " causes"));
    int hidden = 0;
    for (size_t i = 0; i < causes.size(); ++i) {
      if (causes[i].impact != impact) continue;
      const Lines own =
          LinesOfCause(run, causes[i], i + 1, i < kCausesInDetail);
      room -= std::ssize(own);
      if (room >= 0 || has_own_case(causes[i])) {
        Append(own, lines);
      } else {
        ++hidden;
      }
    }
    if (hidden > 0)
      absl::StrAppend(&lines[heading], ". See --html or --json for ", hidden,
                      " of them");
  }
  return lines;
}

// Returns the list's heading and up to `most` rows. With `all_own`, the rows
// about the user's own cases come on top of those.
Lines LinesOfList(const RowList& list, size_t most, bool all_own = true) {
  Lines lines = {Line(list.heading, ": ", list.rows.size())};
  for (const Row& row : list.rows) {
    const bool is_free = all_own && row.origin == gate::Origin::kUser;
    if (!is_free && most == 0) continue;
    if (!is_free) --most;
    lines.push_back(Line("  ", row.name, ": ", row.text));
  }
  return lines;
}

// Returns the lists and the sentences that follow the causes. `most` limits the
// rows of each list.
Lines LinesAfterCauses(const gate::GateRun& run, const gate::Decision& decision,
                       size_t most) {
  Lines lines;
  const std::vector<RowList> diffs = ListsOfDiffs(run);
  for (size_t i = 0; i < diffs.size(); ++i) {
    const auto change = static_cast<gate::Change>(i);
    if (gate::FailsGate(change) ||
        (change >= gate::Change::kUnchecked && diffs[i].rows.empty()))
      continue;
    Append(LinesOfList(diffs[i], change == gate::Change::kKnown ? 0 : most),
           lines);
  }
  const std::vector<RowList> lists = ListsOfDecision(run, decision);
  if (!lists.front().rows.empty())
    Append(LinesOfList(lists.front(), most), lines);
  for (const RowList& list : ListsOfCoverage(run.coverage))
    Append(LinesOfList(list, most, list.is_shown_whole), lines);
  for (size_t i = 1; i < lists.size(); ++i) {
    if (!lists[i].rows.empty() || !decision.performance.timed.empty())
      Append(LinesOfList(lists[i], most, /*all_own=*/false), lines);
  }
  for (const gate::CaseResult& result : run.results.cases) {
    for (const std::string& warning : result.warnings)
      lines.push_back(Line("Warning: ", result.name, ": ", warning));
  }
  for (const std::string& sentence : DescribeProgram(run, decision))
    lines.push_back(Line(sentence));
  if (!decision.too_large.empty())
    lines.push_back(
        Line("Workspaces past --max-slowdown: ", decision.too_large.size()));
  if (!decision.too_slow.empty())
    lines.push_back(Line("Past --max-slowdown: ", decision.too_slow.size(),
                         " of ", decision.performance.timed.size(),
                         " plans timed"));
  return lines;
}

// Returns the causes and then the other lists. They fit a screen together with
// the gate's last line, unless the user's own cases need more.
std::string SummaryOfLists(const gate::GateRun& run,
                           const gate::Decision& decision) {
  constexpr int64_t kRoom = 39;
  constexpr size_t kMostRows = 5;
  Lines lines;
  for (const gate::Change change :
       {gate::Change::kNew, gate::Change::kLostSupport})
    lines.push_back(
        Line(HeadingOf(change), ": ",
             std::ranges::count(run.diffs, change, &gate::CaseDiff::change)));
  // The causes get all the room but for the other lists' headings, and one row
  // of each if time or memory makes the gate red.
  const size_t least =
      decision.too_slow.empty() && decision.too_large.empty() ? 0 : 1;
  Append(LinesOfCauses(run, decision,
                       kRoom - std::ssize(lines) -
                           std::ssize(LinesAfterCauses(run, decision, least))),
         lines);
  size_t most = kMostRows;
  while (most > least &&
         std::ssize(lines) + std::ssize(LinesAfterCauses(run, decision, most)) >
             kRoom)
    --most;
  Append(LinesAfterCauses(run, decision, most), lines);
  return absl::StrJoin(lines, "\n") + "\n";
}

nlohmann::json CausesJson(const gate::GateRun& run,
                          const gate::Decision& decision) {
  nlohmann::json causes = nlohmann::json::array();
  for (const CauseEntry& cause : CauseEntriesOf(run, decision))
    causes.push_back({{"title", cause.title},
                      {"impact", Name(cause.impact)},
                      {"cases", cause.cases},
                      {"folder", cause.folder.string()}});
  return causes;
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
      {"causes", CausesJson(run, decision)},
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
      {"reused_results", run.reused_results},
      {"seconds", run.seconds},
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
