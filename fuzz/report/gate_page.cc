// Collects a gate's lists and its plot of times as the data for
// gate.html.mustache.

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>

#include "fuzz/report/gate_causes.h"
#include "fuzz/report/gate_reports.h"
#include "fuzz/report/gate_rows.h"
#include "fuzz/report/templates.h"

namespace tensorsift::report {
namespace {

using Json = nlohmann::json;

// Returns the data of a scatter plot of each plan's time on the candidate
// against its time on the baseline. Both axes have the same logarithmic scale,
// so a plan that is as fast as before lies on the diagonal.
Json DrawTimes(const gate::GateRun& run, const gate::Performance& performance) {
  constexpr int kSize = 480;
  constexpr double kMargin = 0.1;
  // The ends of the axes, as base-10 logarithms of microseconds.
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const gate::PlanPair& pair : performance.timed) {
    for (const gate::PlanPair::Side* side : {&pair.before, &pair.now}) {
      const double decades = std::log10(side->cost.time->microseconds);
      low = std::min(low, decades - kMargin);
      high = std::max(high, decades + kMargin);
    }
  }
  const auto place = [&](double microseconds) {
    return kSize * (std::log10(microseconds) - low) / (high - low);
  };
  Json plot = {{"before", NameOfLibrary(run.baseline->environment)},
               {"after", NameOfLibrary(run.results.environment)}};
  if (run.max_slowdown)
    plot["limit"] =
        std::max(kSize - place(1 + *run.max_slowdown) + place(1), 0.0);
  const std::vector<double> steps =
      high - low > 2.5 ? std::vector{1.0} : std::vector{1.0, 2.0, 5.0};
  for (int decade = static_cast<int>(std::floor(low)); decade < high;
       ++decade) {
    for (double step : steps) {
      const double time = step * std::pow(10, decade);
      if (place(time) >= 0 && place(time) <= kSize)
        plot["ticks"].push_back({{"x", place(time)},
                                 {"y", kSize - place(time)},
                                 {"time", judge::FormatTime(time)}});
    }
  }
  for (const auto* pairs : {&performance.timed, &performance.slower}) {
    for (const gate::PlanPair& pair : *pairs)
      plot["points"].push_back(
          {{"slower", pairs == &performance.slower},
           {"x", place(pair.before.cost.time->microseconds)},
           {"y", kSize - place(pair.now.cost.time->microseconds)},
           {"name", run.results.cases[pair.index].name},
           {"times", gate::DescribeTimes(pair)}});
  }
  return plot;
}

// Returns the data of the causes, and of the form that filters them by impact.
Json DescribeCauses(const gate::GateRun& run, const gate::Decision& decision) {
  constexpr size_t kLongestReason = 1 << 10;
  Json data = {{"has_script", !decision.causes.empty()},
               {"grouped_by", "impact"}};
  for (const CauseEntry& cause : CauseEntriesOf(run, decision)) {
    std::vector<std::vector<std::string>> cells = {{"Case", "What happened"}};
    for (const gate::CaseDiff* diff : cause.diffs)
      cells.push_back(
          {run.results.cases[diff->index].name,
           absl::StrCat(Name(diff->diagnosis.verdict), "; ", diff->why)});
    const bool is_first = !data.contains("causes");
    data["causes"].push_back(
        {{"title", cause.title},
         {"impact", Name(cause.impact)},
         {"heading", HeadingOf(cause.impact)},
         {"open", is_first},
         {"count", cause.cases.size()},
         {"id", cause.id},
         {"folder", cause.folder.string()},
         {"what_matters", cause.what_matters},
         {"reason",
          cause.diffs.front()->diagnosis.reason.substr(0, kLongestReason)},
         {"cases", TableData(cells)}});
  }
  for (const gate::Impact impact : AllValues<gate::Impact>()) {
    if (const int64_t count =
            std::ranges::count(decision.causes, impact, &gate::Cause::impact);
        count > 0)
      data["statuses"].push_back({{"name", Name(impact)}, {"count", count}});
  }
  return data;
}

}  // namespace

std::string RenderGatePage(const gate::GateRun& run,
                           const gate::Decision& decision) {
  Json parts = Json::array();
  const auto add = [&](const RowList& list, bool open) {
    if (list.rows.empty()) return;
    std::vector<std::vector<std::string>> cells = {{"Case", "What happened"}};
    for (const Row& row : list.rows) cells.push_back({row.name, row.text});
    parts.push_back({{"list",
                      {{"name", list.heading},
                       {"count", list.rows.size()},
                       {"open", open},
                       {"cases", TableData(cells)}}}});
  };
  const std::vector<RowList> diffs = ListsOfDiffs(run);
  const std::vector<RowList> others = ListsOfDecision(run, decision);
  // The lists that fail the gate come first. They are closed, since the causes
  // above them have the same cases. They are at the start of `diffs`, which is
  // in the order of Change.
  size_t change = 0;
  for (; gate::FailsGate(static_cast<gate::Change>(change)); ++change)
    add(diffs[change], /*open=*/false);
  add(others.front(), /*open=*/true);
  for (const RowList& list : ListsOfCoverage(run.coverage))
    add(list, list.is_shown_whole);
  if (!decision.performance.timed.empty())
    parts.push_back({{"plot", DrawTimes(run, decision.performance)}});
  for (size_t i = 1; i < others.size(); ++i) add(others[i], i == 1);
  for (; change < diffs.size(); ++change) add(diffs[change], /*open=*/false);
  Json data = DescribeCauses(run, decision);
  data.update({{"title", absl::StrCat("The gate is ", Name(decision.colour))},
               {"colour", Name(decision.colour)},
               {"overview", Overview(run, decision)},
               {"parts", parts}});
  return Render(GateTemplate(), data);
}

}  // namespace tensorsift::report
