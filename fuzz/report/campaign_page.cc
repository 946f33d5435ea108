#include "fuzz/report/campaign_page.h"

#include <map>

#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include "engine/graph/case_json.h"
#include "fuzz/report/pictures.h"
#include "fuzz/report/templates.h"

namespace tensorsift {
namespace {

using Json = nlohmann::json;

// Null for 0, which a template takes for false.
Json IfAny(int64_t count) { return count > 0 ? Json(count) : Json(); }

Json FindingData(const Store& store, const Finding& finding, bool open) {
  constexpr size_t kLongestGraph = 1 << 13;
  const Failure& failure = finding.failure;
  Case bare{.graph = failure.failing.graph};
  for (Tensor& tensor : bare.graph.tensors) tensor.values.clear();
  Json data = {{"id", finding.Id()},
               {"open", open},
               {"signature", finding.signature()},
               {"verdict", Name(failure.diagnosis.verdict)},
               {"unfinished", finding.stage != Stage::kDone},
               {"count", finding.count},
               {"what_matters", finding.what_matters},
               {"reason", failure.diagnosis.reason},
               {"map", DrawWrongMap(failure.diagnosis.wrong)},
               {"support", DescribeSupport(finding)},
               {"repeats", DescribeRepeats(finding)},
               {"graph", FormatCase(bare).substr(0, kLongestGraph)},
               {"has_plans", !finding.plans.empty()},
               {"deselection", DeselectionLines(finding)},
               {"log", failure.diagnosis.log}};
  if (finding.documented() == Documented::kYes)
    data["tags"].push_back("documented");
  if (failure.hits_default_plan && !failure.engines.empty())
    data["tags"].push_back("default plan");
  if (finding.flaky()) data["tags"].push_back("flaky");
  if (!finding.known_as.empty()) data["tags"].push_back(finding.known_as);
  for (const PlanRow& plan : finding.plans)
    data["plans"].push_back(
        {{"name", plan.name},
         {"default", plan.is_default},
         {"verdict", plan.verdict},
         {"fails",
          IsFinding(
              FromName<Verdict>(plan.verdict).value_or(Verdict::kPass))}});
  for (const char* name :
       {"report.md", "case.json", "neighbour.json", "repro.cc", "repro.py",
        "repro.mlir", "sanitizer.txt", "frontend.log", "backend.log"}) {
    if (Exists(store.FolderOf(finding) / name)) data["files"].push_back(name);
  }
  return data;
}

Json ListData(const Store& store, bool of_new) {
  constexpr size_t kOpenAtFirst = 2;
  Json findings = Json::array();
  for (const Finding* finding : store.Ranked()) {
    if (finding->known_as.empty() == of_new)
      findings.push_back(FindingData(store, *finding,
                                     of_new && findings.size() < kOpenAtFirst));
  }
  return {{"heading", of_new ? "New findings" : "Known findings"},
          {"count", findings.size()},
          {"findings", std::move(findings)}};
}

Json CoverageData(const Tally& tally) {
  const auto item = [](absl::string_view name, const Reach& reach) {
    return Json{{"name", name},
                {"executed", IfAny(reach.executed)},
                {"reach", Describe(reach)}};
  };
  Json groups = {{{"heading", "Ops"}},
                 {{"heading", "Types"}},
                 {{"heading", "Layouts, ranks and attributes"}}};
  const std::map<absl::string_view, int> group_of = {
      {"op", 0}, {"mode", 0}, {"type", 1}, {"compute", 1}};
  for (const std::string& name : AllTraits()) {
    const Trait& trait = *FindTrait(name);
    groups[group_of.contains(trait.kind()) ? group_of.at(trait.kind())
                                           : 2]["items"]
        .push_back(item(
            trait.kind() == "op" ? trait.value() : name,
            tally.traits.contains(name) ? tally.traits.at(name) : Reach()));
  }
  for (const auto& [families, family] : tally.families) {
    if (!family.engines.empty())
      groups.push_back({{"heading", "Engines offered for " + families}});
    for (const auto& [engine, reach] : family.engines)
      groups.back()["items"].push_back(item(engine, reach));
  }
  return groups;
}

}  // namespace

std::string RenderPage(const Store& store) {
  const Environment& found = store.environment();
  const Tally& tally = store.tally();
  Json page = {
      {"title", absl::StrCat(store.CountNew(), " new findings")},
      {"cudnn", found.cudnn},
      {"frontend", found.frontend},
      {"mlir", found.mlir},
      {"gpu", found.gpu},
      {"duration", absl::FormatDuration(absl::Trunc(
                       absl::Seconds(tally.seconds), absl::Seconds(1)))},
      {"harness_errors", IfAny(tally.CasesWith(Verdict::kHarnessError))},
      {"lists", {ListData(store, true), ListData(store, false)}},
      {"progress",
       {DrawProgress(tally.progress, &Progress::cases, "Cases"),
        DrawProgress(tally.progress, &Progress::plan_runs, "Plan runs"),
        DrawProgress(tally.progress, &Progress::findings, "Findings")}},
      {"time", tally.focuses.empty() ? Json() : TableData(tally.TimeTable())},
      {"families", TableData(tally.Table())},
      {"coverage", CoverageData(tally)}};
  for (const auto& [count, label] :
       {std::pair(store.CountNew(), "new findings"),
        {std::ssize(store.findings()) - store.CountNew(), "known findings"},
        {tally.cases, "cases"},
        {tally.plan_runs, "plan runs checked"},
        {tally.sanitized_cases, "cases under compute-sanitizer"}})
    page["totals"].push_back({{"count", count}, {"label", label}});
  for (const auto& [family, pairs] : tally.pairs)
    page["pairs"].push_back(DrawPairs(family, pairs));
  return Render(CampaignTemplate(), page);
}

}  // namespace tensorsift
