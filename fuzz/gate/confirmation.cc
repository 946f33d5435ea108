// Runs failing cases again on the candidate, and their failing plans again on
// the baseline.

#include "fuzz/gate/confirmation.h"

#include <algorithm>
#include <atomic>
#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/gate/case_weight.h"
#include "fuzz/judge/execution.h"

namespace tensorsift::gate {

namespace {

using Plans = std::vector<std::string>;

constexpr int kReruns = 2;

// Whether one run of each library says little about the failure. Results that
// vary may agree by chance, and a batch may have met what another case left.
bool MayBeChance(const CaseFailure& failure) {
  return failure.diagnosis.verdict == Verdict::kNondeterministic ||
         failure.harms.contains(judge::kWholeBatch);
}

absl::Status RunAgain(worker::WorkerClient& worker, const KnownIssues* guard,
                      CaseResult& entry) {
  worker.RestartOnNextCall();
  entry.Record(RunCase(worker, entry, guard, [](double) {}));
  if (entry.verdict != Verdict::kHarnessError) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("the harness failed on ", entry.name, ": ", entry.reason));
}

// Returns each plan's mildest harm over all runs, because a failure counts as
// worse than the baseline's only if it is worse in every run.
std::map<std::string, Harm> MildestHarms(const CaseFailure& failure,
                                         const std::vector<CaseResult>& runs) {
  std::map<std::string, Harm> harms = failure.harms;
  for (auto& [plan, harm] : harms) {
    for (const CaseResult& run : runs) {
      const CaseFailure* again = run.FailureOf(plan, failure.diagnosis);
      if (again != nullptr && harm.IsWorseThan(again->harms.at(plan)))
        harm = again->harms.at(plan);
    }
  }
  return harms;
}

// Runs the case again and counts how often each plan fails. A failure is split
// where its plans fail in different numbers of runs.
absl::Status CountRepeats(worker::WorkerClient& worker,
                          const KnownIssues* guard, CaseResult& now) {
  std::vector<CaseResult> runs(kReruns, now);
  for (CaseResult& run : runs) TS_RETURN_IF_ERROR(RunAgain(worker, guard, run));
  std::vector<CaseFailure> counted;
  for (const CaseFailure& failure : now.failures) {
    std::map<int, Plans> by_count;
    for (const std::string& plan : failure.PlansOrPlanning()) {
      int count = 1;
      for (const CaseResult& run : runs)
        if (run.FailureOf(plan, failure.diagnosis) != nullptr) ++count;
      Plans& plans = by_count[count];
      if (!plan.empty()) plans.push_back(plan);
    }
    for (const auto& [count, plans] : by_count)
      counted.push_back({failure.diagnosis, plans, count, 1 + kReruns,
                         MildestHarms(failure, runs)});
  }
  now.failures = std::move(counted);
  return absl::OkStatus();
}

// Runs these plans on the baseline up to `chances` times, and returns their
// failures. The baseline's first run may not have tried them, or may have
// passed them by luck.
absl::StatusOr<std::vector<CaseFailure>> FailuresOnBaseline(
    worker::WorkerClient& worker, const KnownIssues* guard, CaseResult before,
    Plans plans, int chances) {
  if (chances == 1) {
    std::erase_if(plans, [&](const std::string& plan) {
      return absl::c_linear_search(before.passing_plans, plan);
    });
    if (plans.empty()) return std::vector<CaseFailure>();
  }
  before.plans = GatePlans::kUsed;
  before.test_case.used = plans;
  std::vector<CaseFailure> shown;
  do {
    TS_RETURN_IF_ERROR(RunAgain(worker, guard, before));
    for (CaseFailure& failure : before.failures) {
      const bool of_planning = failure.plans.empty();
      std::erase_if(failure.plans, [&](const std::string& plan) {
        return std::erase(plans, plan) == 0;
      });
      if (of_planning || !failure.plans.empty()) shown.push_back(failure);
    }
  } while (--chances > 0 && (shown.empty() || !plans.empty()));
  return shown;
}

}  // namespace

absl::Status ConfirmNewFailures(const GateWorkers& workers,
                                const std::vector<CaseDiff>& diffs,
                                Results& results, Results* baseline,
                                sys::Progress& progress) {
  constexpr int kEnoughConfirmed = 16;
  // Eight runs miss a failure that appears in a third of all runs once in 25
  // times.
  constexpr int kChancesOfBaseline = 8;
  std::map<size_t, Plans> by_case;
  for (const CaseDiff& diff : diffs) {
    // Without a baseline, repeating a failure cannot excuse it, so only the
    // user's own cases are worth the time.
    if (diff.change != Change::kNew ||
        (baseline == nullptr &&
         results.cases[diff.index].origin != Origin::kUser))
      continue;
    Plans& plans = by_case[diff.index];
    plans.insert(plans.end(), diff.plans.begin(), diff.plans.end());
  }
  const std::vector<std::pair<size_t, Plans>> to_confirm(by_case.begin(),
                                                         by_case.end());
  std::vector<double> weights;
  weights.reserve(to_confirm.size());
  for (const auto& [index, plans] : to_confirm)
    weights.push_back(kReruns *
                      EstimateJudgingCost(results.cases[index].test_case,
                                          results.environment));
  const sys::Progress::Stage stage =
      progress.AddStage("confirming", "new failures", weights);
  const ResultIndex earlier(baseline);
  std::vector<std::pair<const CaseResult*, std::vector<CaseFailure>>> shown(
      to_confirm.size());
  std::atomic<int> confirmed = 0;
  const auto confirm = [&](worker::WorkerClient& worker,
                           worker::WorkerClient* baseline_worker, size_t task) {
    const auto& [index, plans] = to_confirm[task];
    CaseResult& now = results.cases[index];
    const bool is_chance = std::ranges::any_of(now.failures, MayBeChance);
    if (confirmed >= kEnoughConfirmed && now.origin != Origin::kUser &&
        !is_chance)
      return absl::OkStatus();
    TS_RETURN_IF_ERROR(CountRepeats(worker, workers.options.guard, now));
    const bool varies =
        is_chance ||
        std::ranges::any_of(now.failures, &CaseFailure::ComesAndGoes);
    auto& [before, failures] = shown[task];
    if (before = earlier.Find(now);
        baseline_worker != nullptr && before != nullptr) {
      TS_ASSIGN_OR_RETURN(
          failures,
          FailuresOnBaseline(*baseline_worker, workers.baseline_guard, *before,
                             plans, varies ? kChancesOfBaseline : 1));
    }
    if (!varies && failures.empty()) ++confirmed;
    return absl::OkStatus();
  };
  const absl::Status status = RunOnBothLibraries(
      workers, workers.options.jobs, to_confirm.size(), stage, confirm);
  for (const auto& [before, failures] : shown) {
    for (const CaseFailure& failure : failures)
      baseline->cases[before - baseline->cases.data()].failures.push_back(
          failure);
  }
  return status;
}

}  // namespace tensorsift::gate
