// Records the judge's outcomes as gate results, and reads and writes the saved
// file, including files of older releases.

#include "fuzz/gate/results.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/match/known_bugs.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/outcome_json.h"
#include "oracle/random.h"

namespace tensorsift::gate {

void VisitFields(Harm& harm, auto field) {
  field("verdict", harm.verdict);
  field("wrong_elements", harm.wrong_elements);
  field("slight", harm.is_slight);
  field("output", harm.output);
  field("pattern", harm.pattern);
}

void VisitFields(CaseFailure& failure, auto field) {
  VisitStoredFields(failure.diagnosis, field);
  field("plans", failure.plans);
  field("shown", failure.shown);
  field("tried", failure.tried);
  field("harms", failure.harms);
}

// The case itself has a reader and a writer of its own.
void VisitFields(CaseResult& result, auto field) {
  field("name", result.name);
  field("origin", result.origin);
  field("verdict", result.verdict);
  field("reason", result.reason);
  field("runs", result.runs);
  field("passing_plans", result.passing_plans);
  field("failures", result.failures);
  field("plans", result.plans);
  field("default_plan", result.default_plan);
  field("warnings", result.warnings);
  field("inconclusive_plans", result.inconclusive_plans);
  field("unexecuted_plans", result.unexecuted_plans);
  field("all_compiled", result.all_compiled);
  field("costs", result.costs);
  field("api", result.api);
  field("observed", result.observed);
}

void VisitFields(ProgramRun& program, auto field) {
  field("graphs", program.graphs);
  field("built_plans", program.built_plans);
  field("build_seconds", program.build_seconds);
  field("frontend", program.frontend);
}

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
void to_json(nlohmann::json& json, const PlanCost& cost) {
  json = {{"workspace_bytes", cost.workspace_bytes}};
  if (cost.time)
    json.update({{"microseconds", cost.time->microseconds},
                 {"noise", cost.time->noise}});
  if (cost.kernel_time)
    json.update({{"kernel_microseconds", cost.kernel_time->microseconds},
                 {"kernel_noise", cost.kernel_time->noise}});
}

void from_json(const nlohmann::json& json, PlanCost& cost) {
  cost = {json.at("workspace_bytes")};
  if (!json.contains("microseconds")) return;
  cost.time = {json.at("microseconds"), json.at("noise")};
  if (json.contains("kernel_microseconds"))
    cost.kernel_time = {json.at("kernel_microseconds"),
                        json.at("kernel_noise")};
  if (cost.time->microseconds <= 0 || cost.time->noise < 0)
    throw std::invalid_argument(
        "a plan's time is not positive, or its noise is negative");
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int kResultsFormat = 5;

using Names = std::vector<std::string>;

// Puts the knobs in plan names into ascending order. `plans` is a list of
// names, one name or null.
void UpgradePlanNames(nlohmann::json& plans) {
  for (nlohmann::json& plan : plans)
    plan = CanonicalPlanName(plan.get<std::string>());
}

// Turns one case's result in format 1, as any release saved it, into format 2.
// What those releases did not record at all becomes null.
void UpgradeResult(nlohmann::json& json) {
  if (!json.contains("costs"))
    json.update({{"default_plan", nullptr}, {"unexecuted_plans", nullptr}});
  sys::AddMissingKeys(json, CaseResult(),
                      {"warnings", "inconclusive_plans", "costs", "api"});
  for (const char* key : {"passing_plans", "default_plan", "inconclusive_plans",
                          "unexecuted_plans"})
    UpgradePlanNames(json.at(key));
  const auto costs = std::exchange(json["costs"], nlohmann::json::object());
  for (const auto& [plan, cost] : costs.items())
    json["costs"][CanonicalPlanName(plan)] = cost;
  for (nlohmann::json& failure : json.at("failures")) {
    UpgradePlanNames(failure.at("plans"));
    const Names plans = failure["plans"];
    judge::UpgradeDiagnosis(failure, plans);
    CaseFailure blank;
    // The failure's verdict is that of its first plan.
    if (!plans.empty()) blank.harms[plans.front()] = {failure.at("verdict")};
    sys::AddMissingKeys(failure, blank, {"shown", "tried", "harms"});
  }
}

CaseResult ReadResult(nlohmann::json json, int format,
                      const Environment& environment) {
  if (format == 1) UpgradeResult(json);
  if (format < 3) json["observed"] = nullptr;
  if (format < 4) json["all_compiled"] = !environment.gpu.empty();
  if (format < 5) {
    for (nlohmann::json& failure : json.at("failures")) {
      for (nlohmann::json& harm : failure.at("harms"))
        sys::AddMissingKeys(harm, Harm(), {"output", "pattern"});
    }
  }
  absl::StatusOr<Case> test_case = ParseCase(json.at("case").dump());
  if (!test_case.ok())
    throw std::invalid_argument(std::string(test_case.status().message()));
  CaseResult result = json;
  result.test_case = *std::move(test_case);
  return result;
}

}  // namespace

bool Harm::IsWorseThan(const Harm& other) const {
  constexpr int64_t kSpread = 16;
  if (verdict != other.verdict)
    return verdict == Verdict::kDeviceFault ||
           other.verdict == Verdict::kMismatch;
  // A plan is checked only up to its first failure, so the other run says
  // nothing about a later output or later data.
  const bool is_same_check =
      !other.pattern || (output == other.output && pattern == other.pattern);
  return other.wrong_elements > 0 && !is_slight &&
         (other.is_slight ||
          (is_same_check && wrong_elements >= kSpread * other.wrong_elements));
}

std::string Harm::ToString() const {
  if (wrong_elements == 0) return std::string(Name(verdict));
  return absl::StrCat(wrong_elements, is_slight ? " slightly" : "", " wrong",
                      wrong_elements == 1 ? " element" : " elements");
}

bool HasEngineOf(const Names& plans, const std::string& plan) {
  return std::ranges::count(plans, EngineOf(plan), EngineOf) > 0;
}

void CaseResult::Record(const judge::Outcome& outcome) {
  *this = {.name = name,
           .origin = origin,
           .test_case = std::move(test_case),
           .verdict = outcome.verdict,
           .reason = outcome.reason,
           .runs = outcome.runs(),
           .plans = plans,
           .all_compiled = outcome.all_compiled(),
           .api = outcome.api,
           .observed = observed};
  if (origin == Origin::kUser) warnings = outcome.warnings;
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (plan.verdict == Verdict::kPass) passing_plans.push_back(plan.name);
    if (plan.verdict == Verdict::kInconclusive)
      inconclusive_plans.push_back(plan.name);
    if (plan.verdict == Verdict::kPlanned)
      unexecuted_plans->push_back(plan.name);
    if (plan.is_default) default_plan = plan.name;
    const bool has_cost =
        observed
            ? IsKept(plan.name) && (!IsFinding(plan.verdict) ||
                                    plan.verdict == Verdict::kMismatch ||
                                    plan.verdict == Verdict::kNondeterministic)
            : WouldRun(plan.name) && !IsFinding(plan.verdict);
    if (plan.runs > 0 && has_cost) costs[plan.name] = {plan.workspace_bytes};
  }
  for (const judge::Failure& failure : judge::FailuresOf(test_case, outcome)) {
    CaseFailure& recorded =
        failures.emplace_back(CaseFailure{failure.diagnosis});
    for (const judge::PlanOutcome& plan : outcome.plans) {
      if (!judge::FailAlike(failure.diagnosis, plan)) continue;
      recorded.plans.push_back(plan.name);
      recorded.harms[plan.name] = {plan.verdict, plan.wrong.count,
                                   judge::IsSlightMismatch(plan),
                                   plan.wrong.tensor, plan.data.pattern};
    }
  }
}

judge::Failure CaseResult::AsFailure(const judge::Diagnosis& diagnosis,
                                     const Names& failing_plans) const {
  judge::Failure failure{test_case, diagnosis};
  failure.failing.run.plan = failing_plans.empty() ? "" : failing_plans.front();
  // A case of the suite may have failed on other data than its own.
  const std::string& first = failure.failing.run.plan;
  if (const CaseFailure* own = FailureOf(first, diagnosis);
      own != nullptr && own->harms.contains(first))
    failure.failing.data.pattern =
        own->harms.at(first).pattern.value_or(test_case.data.pattern);
  Names engines;
  for (const std::string& plan : failing_plans) {
    if (!plan.empty() && !absl::c_linear_search(engines, EngineOf(plan)))
      engines.emplace_back(EngineOf(plan));
  }
  return match::OnEngines(std::move(failure), std::move(engines));
}

bool CaseResult::HasBuilt(const std::string& plan) const {
  return absl::c_linear_search(passing_plans, plan) ||
         absl::c_linear_search(inconclusive_plans, plan) ||
         absl::c_linear_search(unexecuted_plans.value_or(Names()), plan) ||
         std::ranges::any_of(failures, [&](const CaseFailure& failure) {
           return failure.diagnosis.verdict != Verdict::kCompileError &&
                  absl::c_linear_search(failure.plans, plan);
         });
}

bool CaseResult::FallsBackToDefault() const {
  return !observed &&
         (test_case.graph.api != Api::kLegacy || test_case.used.empty());
}

Names CaseResult::MissingPlans() const {
  if (FallsBackToDefault() || plans == GatePlans::kFirst ||
      (!observed && !test_case.run.plan.empty()))
    return {};
  Names missing = test_case.used;
  std::erase_if(missing,
                [&](const std::string& plan) { return HasBuilt(plan); });
  return missing;
}

bool CaseResult::WouldRun(const std::string& plan) const {
  return (plan == default_plan && FallsBackToDefault()) ||
         plan == test_case.run.plan ||
         absl::c_linear_search(test_case.used, plan);
}

const CaseFailure* CaseResult::FailureOf(const std::string& plan,
                                         const judge::Diagnosis& like) const {
  for (const CaseFailure& own : failures) {
    if (judge::FailAlike(own.diagnosis, like) &&
        (plan.empty() ? own.plans.empty()
                      : absl::c_linear_search(own.plans, plan)))
      return &own;
  }
  return nullptr;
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
  for (const CaseResult& result : results.cases)
    cases.emplace_back(result)["case"] =
        nlohmann::json::parse(FormatCase(result.test_case));
  return sys::JsonLine(
      {{"format", kResultsFormat},
       {"environment", results.environment},
       {"program",
        results.program ? nlohmann::json(*results.program) : nlohmann::json()},
       {"cases", cases}});
}

absl::StatusOr<Results> ParseResults(absl::string_view text) {
  Results results;
  // The cases are parsed one at a time, because the JSON tree of a whole file
  // would take ten times the file's size in memory.
  TS_ASSIGN_OR_RETURN(const sys::JsonOutline outline,
                      sys::OutlineOfJson(text, {"cases"}));
  TS_RETURN_IF_ERROR(sys::ReadStoredJson(
      outline.text, kResultsFormat, [&](nlohmann::json& json) {
        if (json["format"] == 1)
          sys::AddMissingKeys(json.at("environment"), Environment());
        json.at("environment").get_to(results.environment);
        if (!json["program"].is_null())
          results.program = json["program"].get<ProgramRun>();
        for (const nlohmann::json& result : json.at("cases"))
          results.cases.push_back(ReadResult(outline.ParseMember(result),
                                             json["format"],
                                             results.environment));
      }));
  return results;
}

}  // namespace tensorsift::gate
