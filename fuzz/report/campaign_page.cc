// Collects a campaign's totals, findings and coverage as the data for
// campaign.html.mustache.

#include "fuzz/report/campaign_page.h"

#include <map>

#include <absl/strings/str_cat.h>

#include "fuzz/report/cause_entries.h"
#include "fuzz/report/pictures.h"
#include "fuzz/report/templates.h"
#include "fuzz/store/impossible.h"
#include "fuzz/store/outlook.h"

namespace tensorsift::report {
namespace {

using Json = nlohmann::json;

// Returns the count, or null for 0, because a template treats only null and not
// 0 as false.
Json NullIfZero(int64_t count) { return count > 0 ? Json(count) : Json(); }

// Returns the page's groups of traits and engines, each item with how far its
// cases got.
Json CoverageData(const store::Tally& tally) {
  const auto item = [](absl::string_view name, const store::Reach& reach) {
    return Json{{"name", name},
                {"executed", NullIfZero(reach.executed)},
                {"reach", DescribeReach(reach)}};
  };
  Json groups = {{{"heading", "Ops"}},
                 {{"heading", "Types"}},
                 {{"heading", "Layouts, ranks and attributes"}}};
  const std::map<absl::string_view, int> group_of = {
      {"op", 0}, {"mode", 0}, {"type", 1}, {"compute", 1}};
  for (const std::string& name : AllTraits()) {
    const Trait& trait = *FindTrait(name);
    if (store::CannotExist(trait)) continue;
    groups[group_of.contains(trait.kind()) ? group_of.at(trait.kind())
                                           : 2]["items"]
        .push_back(item(trait.kind() == "op" ? trait.value() : name,
                        tally.traits.contains(name) ? tally.traits.at(name)
                                                    : store::Reach()));
  }
  for (const auto& [families, family] : tally.families) {
    if (!family.engines.empty())
      groups.push_back({{"heading", "Engines offered for " + families}});
    for (const auto& [engine, reach] : family.engines)
      groups.back()["items"].push_back(item(engine, reach));
  }
  return groups;
}

// Returns the chart of new causes, which has a step for each.
Json DrawNewCauses(const std::vector<store::Cause>& causes, double seconds) {
  std::vector<store::ProgressPoint> points;
  int64_t count = 0;
  for (const double arrival : store::ArrivalsOfNewCauses(causes)) {
    points.push_back({.seconds = arrival, .findings = count});
    points.push_back({.seconds = arrival, .findings = ++count});
  }
  points.push_back({.seconds = seconds, .findings = count});
  return DrawProgress(points, &store::ProgressPoint::findings, "New causes");
}

// Returns the traits and the engines that were never reached, grouped by how
// far their cases got.
Json GapsData(const store::Tally& tally, bool has_gpu) {
  std::map<std::string, std::vector<std::string>> by_reach;
  for (const store::Covered& covered :
       {store::CoveredTraits(tally, has_gpu),
        store::CoveredEngines(tally, has_gpu)}) {
    for (const store::Gap& gap : covered.gaps)
      by_reach[DescribeReach(gap.reach)].push_back(gap.name);
  }
  Json groups = Json::array();
  for (const auto& [reach, names] : by_reach)
    groups.push_back(
        {{"reach", reach}, {"count", names.size()}, {"names", names}});
  return groups;
}

}  // namespace

std::string RenderCampaignPage(const store::CampaignStore& store,
                               const std::optional<sys::Path>& folder) {
  const std::vector<store::Cause> causes = store.catalog().Causes();
  const int64_t new_causes = store::CountWith(causes, store::CauseStatus::kNew);
  const Environment& found = store.environment();
  const store::Tally& tally = store.tally();
  Json page = {
      {"title", absl::StrCat(new_causes, " new findings")},
      {"has_script", true},
      {"grouped_by", "status"},
      {"jit_only", found.is_jit_only()},
      {"cudnn", found.cudnn},
      {"frontend", found.frontend},
      {"mlir", found.mlir},
      {"gpu", found.gpu},
      {"duration", FormatWholeSeconds(tally.seconds)},
      {"harness_errors", NullIfZero(tally.CasesWith(Verdict::kHarnessError))},
      {"causes", CauseEntries(store, causes, folder.value_or(store.folder()))},
      {"has_causes", !causes.empty()},
      {"new_causes", DrawNewCauses(causes, tally.seconds)},
      {"forecast", store::DescribeForecast(causes, tally)},
      {"covered", store::DescribeCoverage(tally, !found.gpu.empty())},
      {"gaps", GapsData(tally, !found.gpu.empty())},
      {"progress",
       {DrawProgress(tally.progress, &store::ProgressPoint::cases, "Cases"),
        DrawProgress(tally.progress, &store::ProgressPoint::plan_runs,
                     "Plan runs"),
        DrawProgress(tally.progress, &store::ProgressPoint::findings,
                     "Findings")}},
      {"time", tally.focuses.empty() ? Json() : TableData(tally.TimeTable())},
      {"families", TableData(tally.Table())},
      {"coverage", CoverageData(tally)}};
  for (const auto& [count, label] :
       {std::pair(new_causes, "new findings"),
        {std::ssize(causes) - new_causes, "other findings"},
        {tally.cases, "cases"},
        {tally.plan_runs, "plan runs checked"},
        {tally.sanitized_cases, "cases under compute-sanitizer"}})
    page["totals"].push_back({{"count", count}, {"label", label}});
  for (store::CauseStatus status : AllValues<store::CauseStatus>()) {
    if (const int64_t count = store::CountWith(causes, status); count > 0)
      page["statuses"].push_back({{"name", Name(status)}, {"count", count}});
  }
  for (const auto& [family, pairs] : tally.pairs)
    page["pairs"].push_back(DrawPairs(family, pairs));
  return Render(CampaignTemplate(), page);
}

}  // namespace tensorsift::report
