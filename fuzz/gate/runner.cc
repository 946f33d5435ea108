// Draws the gate's suite, chooses each case's plans, and spreads the cases over
// workers.

#include "fuzz/gate/runner.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <tuple>

#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/gate/case_weight.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/judge.h"

namespace tensorsift::gate {

namespace {

// Returns the plans to try. The choice must not be random, or the baseline and
// the candidate would run different plans.
judge::PlanChoice PlanChoiceFor(const CaseResult& entry) {
  if (entry.observed) return {judge::PlanChoice::Kind::kOnlyUsed};
  if (entry.plans)
    return judge::PlanChoice::Parse(std::string(Name(*entry.plans)));
  if (IsTimedLayer(entry)) return {judge::PlanChoice::Kind::kFirst};
  return {entry.origin == Origin::kSuite ? judge::PlanChoice::Kind::kSurvey
                                         : judge::PlanChoice::Kind::kAll};
}

// Draws a layer of a real model that is small enough to be checked quickly.
Case DrawTimedLayer(generate::Rng& rng) {
  constexpr generate::Demand kMost = {.bytes = 0x1p31,
                                      .multiplications = 0x1p35};
  while (true) {
    Case layer = generate::GenerateLarge(rng, /*documented=*/true);
    const generate::Demand demand = generate::DemandOf(Topology(layer.graph));
    if (demand.bytes <= kMost.bytes &&
        demand.multiplications <= kMost.multiplications)
      return layer;
  }
}

}  // namespace

judge::Outcome RunCase(worker::WorkerClient& worker, const CaseResult& entry,
                       const KnownIssues* guard,
                       const std::function<void(double)>& on_progress) {
  on_progress(0);
  // The plan is cleared in a copy, because `run.plan` is part of the key by
  // which a baseline finds the case.
  Case test_case = entry.test_case;
  if (entry.plans) test_case.run.plan.clear();
  return judge::Judge(worker, test_case,
                      {.plans = PlanChoiceFor(entry),
                       .guard = guard,
                       .vary_data = entry.origin == Origin::kSuite,
                       .retry_faults_on_plain_buffers = false,
                       .on_progress = on_progress});
}

bool IsTimedLayer(const CaseResult& entry) {
  return entry.origin == Origin::kSuite &&
         generate::IsLarge(entry.test_case.graph);
}

std::vector<CaseResult> MakeSuite(int64_t count) {
  constexpr uint64_t kSeed = 1;
  constexpr int64_t kCasesPerLayer = 50;
  const std::vector<generate::Focus> focuses = generate::DefaultFocuses();
  generate::Rng rng(kSeed);
  generate::Rng layer_rng(kSeed);
  std::vector<CaseResult> suite;
  for (int64_t i = 0; i < count; ++i) {
    generate::Focus focus = focuses[i % focuses.size()];
    Case drawn = generate::Generate(rng, focus);
    if ((i + 1) % kCasesPerLayer == 0) {
      focus = generate::Focus::kLarge;
      drawn = DrawTimedLayer(layer_rng);
    }
    suite.push_back({absl::StrFormat("suite/%s_%06d", Name(focus), i),
                     Origin::kSuite, std::move(drawn)});
  }
  return suite;
}

void SetPlanChoice(std::optional<GatePlans> plans,
                   std::vector<CaseResult>& cases) {
  for (CaseResult& entry : cases) entry.plans = plans;
  if (plans != GatePlans::kUsed) return;
  std::map<uint64_t, std::set<std::string>> used;
  for (const CaseResult& entry : cases)
    used[entry.Key()].insert(entry.test_case.used.begin(),
                             entry.test_case.used.end());
  for (CaseResult& entry : cases) {
    const std::set<std::string>& shared = used[entry.Key()];
    entry.test_case.used = {shared.begin(), shared.end()};
  }
}

std::vector<double> EstimateCosts(const std::vector<CaseResult>& cases,
                                  const Environment& environment) {
  // Running all plans of a graph compiles several kernels for each engine. A
  // case that names its plan is mostly about a fault, which costs a restart.
  constexpr double kCostOfAllPlans = 5;
  constexpr double kCostOfNamedPlan = 2;
  std::vector<double> costs;
  costs.reserve(cases.size());
  for (const CaseResult& entry : cases) {
    costs.push_back(EstimateJudgingCost(entry.test_case, environment));
    if (PlanChoiceFor(entry).kind == judge::PlanChoice::Kind::kAll)
      costs.back() *= entry.plans || entry.test_case.run.plan.empty()
                          ? kCostOfAllPlans
                          : kCostOfNamedPlan;
  }
  return costs;
}

sys::Progress::Stage AddStage(sys::Progress& progress, const char* name,
                              const std::vector<CaseResult>& cases,
                              const Environment& environment) {
  std::vector<std::string> names;
  names.reserve(cases.size());
  for (const CaseResult& entry : cases) names.push_back(entry.name);
  return progress.AddStage(name, "cases", EstimateCosts(cases, environment),
                           std::move(names));
}

std::vector<size_t> OrderOfRuns(const Results& results) {
  std::vector<std::tuple<bool, bool, double, size_t>> ranks;
  ranks.reserve(results.cases.size());
  const std::vector<double> costs =
      EstimateCosts(results.cases, results.environment);
  for (const CaseResult& entry : results.cases) {
    ranks.emplace_back(entry.verdict != Verdict::kHang,
                       entry.origin == Origin::kSuite, -costs[ranks.size()],
                       ranks.size());
  }
  std::ranges::sort(ranks);
  std::vector<size_t> order;
  order.reserve(ranks.size());
  for (const auto& rank : ranks) order.push_back(std::get<size_t>(rank));
  return order;
}

absl::StatusOr<std::vector<Results>> RunCases(
    const std::vector<CasesOnLibrary>& libraries, int jobs) {
  std::vector<Results> all(libraries.size());
  // The first harness error leaves the gate undecided, so the other cases are
  // skipped. A dead GPU would otherwise fail thousands of them one by one.
  std::vector<std::atomic<bool>> broken(libraries.size());
  std::vector<worker::TaskList> lists;
  for (size_t i = 0; i < libraries.size(); ++i) {
    const CasesOnLibrary& library = libraries[i];
    all[i] = {library.workers->first().environment(), *library.cases};
    const auto run = [&, i, order = OrderOfRuns(all[i])](
                         worker::WorkerClient& worker, size_t turn) {
      const size_t index = order[turn];
      CaseResult& entry = all[i].cases[index];
      const auto report = [&](double share) {
        library.stage.Report(index, share);
      };
      entry.Record(
          broken[i]
              ? judge::Outcome{{Verdict::kHarnessError,
                                "not run, after an earlier harness error"}}
              : RunCase(worker, entry, library.guard, report));
      if (library.on_result) library.on_result(entry);
      library.stage.Finish(index);
      if (entry.verdict == Verdict::kHarnessError) broken[i] = true;
    };
    lists.push_back(
        {library.workers, library.cases->size(), run, /*keeps_workers=*/true});
  }
  TS_RETURN_IF_ERROR(worker::RunOnWorkers(lists, jobs));
  return all;
}

}  // namespace tensorsift::gate
