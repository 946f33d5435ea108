// Records the judge's outcomes as gate results, and reads and writes the saved
// file, including files of older releases.

#include "fuzz/gate/results.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/outcome_json.h"
#include "oracle/random.h"

namespace tensorsift::gate {

namespace {

constexpr int kResultsFormat = 1;

using Names = std::vector<std::string>;

Names ReadPlans(const nlohmann::json& json) {
  Names plans = json;
  for (std::string& plan : plans) plan = CanonicalPlanName(plan);
  return plans;
}

CaseFailure ReadFailure(const nlohmann::json& json) {
  CaseFailure failure{
      {.verdict = sys::ReadEnumByName<Verdict>(json, "verdict"),
       .reason = json.at("reason"),
       .signature = json.at("signature"),
       .site = json.at("site"),
       .library = sys::ReadEnumByName<Library>(json, "library")},
      ReadPlans(json.at("plans")),
      json.at("shown"),
      json.at("tried")};
  for (const auto& [plan, harm] : json.at("harms").items())
    failure.harms[plan] = {sys::ReadEnumByName<Verdict>(harm, "verdict"),
                           harm.at("wrong_elements"), harm.at("slight")};
  return failure;
}

nlohmann::json HarmsJson(const std::map<std::string, Harm>& harms) {
  nlohmann::json json = nlohmann::json::object();
  for (const auto& [plan, harm] : harms)
    json[plan] = {{"verdict", Name(harm.verdict)},
                  {"wrong_elements", harm.wrong_elements},
                  {"slight", harm.is_slight}};
  return json;
}

PlanCost ReadCost(const nlohmann::json& json) {
  PlanCost cost{json.at("workspace_bytes")};
  if (!json.contains("microseconds")) return cost;
  cost.time = {json.at("microseconds"), json.at("noise")};
  if (cost.time->microseconds <= 0 || cost.time->noise < 0)
    throw std::invalid_argument(
        "a plan's time is not positive, or its noise is negative");
  return cost;
}

nlohmann::json CostsJson(const std::map<std::string, PlanCost>& costs) {
  nlohmann::json json = nlohmann::json::object();
  for (const auto& [plan, cost] : costs) {
    json[plan] = {{"workspace_bytes", cost.workspace_bytes}};
    if (cost.time)
      json[plan].update({{"microseconds", cost.time->microseconds},
                         {"noise", cost.time->noise}});
  }
  return json;
}

// Adds the keys that older releases did not save to one case's result. What
// those releases did not record at all becomes null.
nlohmann::json UpgradeResult(nlohmann::json json) {
  json.emplace("warnings", Names());
  if (!json.contains("costs"))
    json.update({{"default_plan", nullptr},
                 {"unexecuted_plans", nullptr},
                 {"inconclusive_plans", Names()},
                 {"costs", nlohmann::json::object()}});
  for (nlohmann::json& failure : json.at("failures")) {
    failure.emplace("shown", 1);
    failure.emplace("tried", 1);
    failure.emplace("library",
                    Name(judge::LibraryOfStoredPlans(failure.at("plans"))));
    if (failure.contains("harms")) continue;
    // The failure's verdict is that of its first plan.
    std::map<std::string, Harm> harms;
    if (const Names plans = ReadPlans(failure.at("plans")); !plans.empty())
      harms[plans.front()] = {sys::ReadEnumByName<Verdict>(failure, "verdict")};
    failure["harms"] = HarmsJson(harms);
  }
  return json;
}

CaseResult ReadResult(const nlohmann::json& json) {
  const absl::StatusOr<Case> test_case = ParseCase(json.at("case").dump());
  if (!test_case.ok())
    throw std::invalid_argument(std::string(test_case.status().message()));
  CaseResult result{json.at("name"),
                    sys::ReadEnumByName<Origin>(json, "origin"),
                    *test_case,
                    sys::ReadEnumByName<Verdict>(json, "verdict"),
                    json.at("reason"),
                    json.at("runs"),
                    ReadPlans(json.at("passing_plans"))};

  if (json.contains("plans"))
    result.plans = sys::ReadEnumByName<GatePlans>(json, "plans");
  const nlohmann::json& default_plan = json.at("default_plan");
  result.default_plan =
      default_plan.is_null()
          ? std::nullopt
          : std::optional(CanonicalPlanName(default_plan.get<std::string>()));
  const nlohmann::json& unexecuted = json.at("unexecuted_plans");
  result.unexecuted_plans = unexecuted.is_null()
                                ? std::nullopt
                                : std::optional(ReadPlans(unexecuted));
  json.at("warnings").get_to(result.warnings);
  result.inconclusive_plans = ReadPlans(json.at("inconclusive_plans"));
  for (const auto& [plan, cost] : json.at("costs").items())
    result.costs[CanonicalPlanName(plan)] = ReadCost(cost);
  for (const nlohmann::json& failure : json.at("failures"))
    result.failures.push_back(ReadFailure(failure));

  return result;
}

}  // namespace

bool Harm::IsWorseThan(const Harm& other) const {
  constexpr int64_t kSpread = 16;
  if (verdict != other.verdict)
    return verdict == Verdict::kDeviceFault ||
           other.verdict == Verdict::kMismatch;
  return other.wrong_elements > 0 && !is_slight &&
         (other.is_slight || wrong_elements >= kSpread * other.wrong_elements);
}

std::string Harm::ToString() const {
  if (wrong_elements == 0) return std::string(Name(verdict));
  return absl::StrCat(wrong_elements, is_slight ? " slightly" : "", " wrong",
                      wrong_elements == 1 ? " element" : " elements");
}

void CaseResult::Record(const judge::Outcome& outcome) {
  *this = {.name = name,
           .origin = origin,
           .test_case = std::move(test_case),
           .verdict = outcome.verdict,
           .reason = outcome.reason,
           .runs = outcome.runs(),
           .plans = plans};
  if (origin == Origin::kUser) warnings = outcome.warnings;
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (plan.verdict == Verdict::kPass) passing_plans.push_back(plan.name);
    if (plan.verdict == Verdict::kInconclusive)
      inconclusive_plans.push_back(plan.name);
    if (plan.verdict == Verdict::kPlanned)
      unexecuted_plans->push_back(plan.name);
    if (plan.is_default) default_plan = plan.name;
    if (plan.runs > 0 && !IsFinding(plan.verdict) && WouldRun(plan.name))
      costs[plan.name] = {plan.workspace_bytes};
  }
  for (const judge::Failure& failure : judge::FailuresOf(test_case, outcome)) {
    CaseFailure& recorded =
        failures.emplace_back(CaseFailure{failure.diagnosis});
    for (const judge::PlanOutcome& plan : outcome.plans) {
      if (!judge::FailAlike(failure.diagnosis, plan)) continue;
      recorded.plans.push_back(plan.name);
      recorded.harms[plan.name] = {plan.verdict, plan.wrong.count,
                                   judge::IsSlightMismatch(plan)};
    }
  }
}

bool CaseResult::HasBuilt(const std::string& plan) const {
  const auto has = [&](const Names& names) {
    return std::ranges::count(names, plan) > 0;
  };
  return has(passing_plans) || has(inconclusive_plans) ||
         has(unexecuted_plans.value_or(Names())) ||
         std::ranges::any_of(failures, [&](const CaseFailure& failure) {
           return failure.diagnosis.verdict != Verdict::kCompileError &&
                  has(failure.plans);
         });
}

bool CaseResult::WouldRun(const std::string& plan) const {
  return plan == default_plan || plan == test_case.run.plan ||
         std::ranges::count(test_case.used, plan) > 0;
}

const CaseFailure* CaseResult::FailureOf(const std::string& plan,
                                         const judge::Diagnosis& like) const {
  const auto found =
      std::ranges::find_if(failures, [&](const CaseFailure& own) {
        return judge::FailAlike(own.diagnosis, like) &&
               (plan.empty() ? own.plans.empty()
                             : std::ranges::count(own.plans, plan) > 0);
      });
  return found == failures.end() ? nullptr : &*found;
}

uint64_t CaseResult::Key() const {
  return oracle::StableHash(FormatCase({.graph = test_case.graph,
                                        .data = test_case.data,
                                        .run = test_case.run}));
}

ResultIndex::ResultIndex(const Results* results) {
  if (results == nullptr) return;
  for (const CaseResult& result : results->cases) {
    if (result.verdict != Verdict::kHarnessError)
      by_key_.emplace(result.Key(), &result);
  }
}

const CaseResult* ResultIndex::Find(const CaseResult& result) const {
  const CaseResult* found = nullptr;
  for (auto [entry, end] = by_key_.equal_range(result.Key()); entry != end;
       ++entry) {
    if (found == nullptr || entry->second->name == result.name)
      found = entry->second;
  }
  return found;
}

std::string FormatResults(const Results& results) {
  nlohmann::json cases = nlohmann::json::array();
  for (const CaseResult& result : results.cases) {
    nlohmann::json failures = nlohmann::json::array();
    for (const auto& [diagnosis, plans, shown, tried, harms] :
         result.failures) {
      failures.push_back({{"verdict", Name(diagnosis.verdict)},
                          {"reason", diagnosis.reason},
                          {"signature", diagnosis.signature.text},
                          {"library", Name(diagnosis.library)},
                          {"site", diagnosis.site},
                          {"plans", plans},
                          {"shown", shown},
                          {"tried", tried},
                          {"harms", HarmsJson(harms)}});
    }
    cases.push_back(
        {{"name", result.name},
         {"origin", Name(result.origin)},
         {"case", nlohmann::json::parse(FormatCase(result.test_case))},
         {"verdict", Name(result.verdict)},
         {"reason", result.reason},
         {"runs", result.runs},

         {"passing_plans", result.passing_plans},
         {"default_plan", result.default_plan.value_or("")},
         {"warnings", result.warnings},
         {"failures", failures}});
    if (result.plans) cases.back()["plans"] = Name(*result.plans);
    // A shard stores its baseline, which may be an older release's. That is
    // written in the older form, which UpgradeResult recognises again.
    if (result.unexecuted_plans)
      cases.back().update({{"inconclusive_plans", result.inconclusive_plans},
                           {"unexecuted_plans", *result.unexecuted_plans},
                           {"costs", CostsJson(result.costs)}});
  }
  return sys::JsonLine({{"format", kResultsFormat},
                        {"environment", results.environment},
                        {"cases", cases}});
}

absl::StatusOr<Results> ParseResults(absl::string_view text) {
  Results results;
  // The cases are parsed one at a time, because the JSON tree of a whole file
  // would take ten times the file's size in memory.
  TS_ASSIGN_OR_RETURN(const sys::JsonOutline outline,
                      sys::OutlineOfJson(text, {"cases"}));
  TS_RETURN_IF_ERROR(sys::ReadStoredJson(
      outline.text, kResultsFormat, [&](const nlohmann::json& json) {
        json.at("environment").get_to(results.environment);
        for (const nlohmann::json& result : json.at("cases"))
          results.cases.push_back(
              ReadResult(UpgradeResult(outline.ParseMember(result))));
      }));

  return results;
}

}  // namespace tensorsift::gate
