// Runs failing cases again on the candidate, and their failing plans again on
// the baseline.

#include "fuzz/gate/confirmation.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/gate/runner.h"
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

// Runs the case in a fresh worker, and records the outcome in it.
absl::Status RunAgain(const LibrarySetup& library, CaseResult& entry) {
  TS_ASSIGN_OR_RETURN(const auto worker,
                      worker::WorkerClient::Open(library.worker));
  entry.Record(RunCase(*worker, entry, library.guard, [](double) {}));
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
absl::StatusOr<std::vector<CaseFailure>> CountRepeats(
    const LibrarySetup& library, const CaseResult& now) {
  std::vector<CaseResult> runs(kReruns, now);
  for (CaseResult& run : runs) TS_RETURN_IF_ERROR(RunAgain(library, run));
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
  return counted;
}

// Runs these plans on the baseline up to `chances` times, and returns their
// failures. The baseline's first run may not have tried them, or may have
// passed them by luck.
absl::StatusOr<std::vector<CaseFailure>> FailuresOnBaseline(
    const LibrarySetup& library, CaseResult before, Plans plans, int chances) {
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
    TS_RETURN_IF_ERROR(RunAgain(library, before));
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

// `before` is the baseline's result, if the baseline can run the case again.
absl::StatusOr<Confirmation> Confirm(
    const LibrarySetup& candidate, const CaseResult& now, const Plans& plans,
    const std::optional<LibrarySetup>& baseline,
    const std::optional<CaseResult>& before) {
  // Eight runs miss a failure that appears in a third of all runs once in 25
  // times.
  constexpr int kChancesOfBaseline = 8;
  Confirmation found;
  TS_ASSIGN_OR_RETURN(found.on_candidate, CountRepeats(candidate, now));
  const bool varies =
      std::ranges::any_of(now.failures, MayBeChance) ||
      std::ranges::any_of(found.on_candidate, &CaseFailure::ComesAndGoes);
  found.is_certain = !varies;
  if (!before) return found;
  TS_ASSIGN_OR_RETURN(const std::vector<CaseFailure> shown,
                      FailuresOnBaseline(*baseline, *before, plans,
                                         varies ? kChancesOfBaseline : 1));
  if (shown.empty()) return found;
  found.is_certain = false;
  found.on_baseline = before->failures;
  std::ranges::copy(shown, std::back_inserter(*found.on_baseline));
  return found;
}

}  // namespace

bool Confirmations::IsWorthConfirming(const CaseResult& now,
                                      bool has_baseline) const {
  constexpr int kEnoughCertain = 16;
  if (now.origin == Origin::kUser) return true;
  // Without a baseline, repeating a failure cannot excuse it.
  if (!has_baseline) return false;
  return std::ranges::any_of(now.failures, MayBeChance) ||
         std::ranges::count_if(
             tasks_ | std::views::values, [](const auto& task) {
               return task.value() != nullptr && task.value()->is_certain;
             }) < kEnoughCertain;
}

std::set<size_t> Confirmations::Start(const GateRun& run, int most) {
  std::map<size_t, Plans> by_case;
  for (const CaseDiff& diff : run.diffs) {
    if (diff.change == Change::kNew)
      std::ranges::copy(diff.plans, std::back_inserter(by_case[diff.index]));
  }
  const ResultIndex earlier(baseline_ ? run.baseline_or_null() : nullptr);
  std::set<size_t> unsettled;
  for (const auto& [index, plans] : by_case) {
    const CaseResult& now = run.results.cases[index];
    const auto task = tasks_.find(now.name);
    if (task != tasks_.end()
            ? !task->second.is_running()
            : !IsWorthConfirming(now, run.baseline.has_value()))
      continue;
    unsettled.insert(index);
    if (task != tasks_.end() || most-- <= 0) continue;
    std::optional<CaseResult> before;
    if (const CaseResult* found = earlier.Find(now)) before = *found;
    tasks_.emplace(now.name, [=, this] {
      return Confirm(candidate_, now, plans, baseline_, before);
    });
  }
  return unsettled;
}

bool Confirmations::Poll() {
  return std::ranges::count_if(tasks_ | std::views::values,
                               &BackgroundTask<Confirmation>::Poll) > 0;
}

int Confirmations::running() const {
  return static_cast<int>(std::ranges::count_if(
      tasks_ | std::views::values, &BackgroundTask<Confirmation>::is_running));
}

absl::Status Confirmations::status() const {
  absl::Status status;
  for (const auto& [name, task] : tasks_) status.Update(task.status());
  return status;
}

void Confirmations::ApplyTo(GateRun& run) const {
  const ResultIndex earlier(run.baseline_or_null());
  for (CaseResult& now : run.results.cases) {
    const auto task = tasks_.find(now.name);
    if (task == tasks_.end() || task->second.value() == nullptr) continue;
    const Confirmation& found = *task->second.value();
    now.failures = found.on_candidate;
    if (!found.on_baseline) continue;
    std::vector<CaseResult>& before = run.baseline->cases;
    before[earlier.Find(now) - before.data()].failures = *found.on_baseline;
  }
}

}  // namespace tensorsift::gate
