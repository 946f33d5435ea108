// Times each case on both libraries, in up to three attempts, and keeps the
// attempt with the least slowdown.

#include "fuzz/gate/timing_run.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/gate/mask_dump_cases.h"
#include "fuzz/gate/performance.h"
#include "fuzz/judge/library_spec.h"

namespace tensorsift::gate {

namespace {

struct TimingTask {
  CaseResult* now;             // Null if only the baseline has the case.
  CaseResult* before;          // Null if the baseline lacks the case.
  double slowdown = HUGE_VAL;  // The least slowdown of any attempt so far.
};

std::vector<std::string> PlansOf(const CaseResult& result) {
  std::vector<std::string> plans;
  plans.reserve(result.costs.size());
  for (const auto& [plan, cost] : result.costs) plans.push_back(plan);
  return plans;
}

void TimeOnce(TimingTask& task, worker::WorkerClient& worker,
              worker::WorkerClient* baseline_worker, std::mutex& gpu) {
  // The sides that are timed, as copies, with the results that they come from.
  std::vector<CaseResult*> results;
  std::vector<CaseResult> sides;
  std::vector<judge::PlansToTime> libraries;
  for (const auto& [result, executor] :
       {std::pair(task.now, &worker), {task.before, baseline_worker}}) {
    if (result == nullptr || executor == nullptr) continue;
    results.push_back(result);
    sides.push_back(*result);
    libraries.push_back({executor, PlansOf(*result), result->api});
  }
  const absl::StatusOr<std::vector<judge::PlanTimes>> times = judge::TimePlans(
      sides.front().test_case, libraries, gpu,
      /*with_kernel_times=*/sides.front().origin == Origin::kUser);
  if (!times.ok()) {
    results.front()->warnings.push_back(
        absl::StrCat("it could not be timed: ", times.status().message()));
    return;
  }
  for (size_t side = 0; side < times->size(); ++side) {
    for (const auto& [plan, timing] : (*times)[side]) {
      sides[side].costs.at(plan).time = timing;
      sides[side].costs.at(plan).kernel_time = timing.kernels;
    }
  }
  double slowdown = -1;
  if (task.now != nullptr && task.before != nullptr) {
    for (const PlanPair& pair :
         PairsOf(sides.size() > 1 ? sides[1] : *task.before, sides[0], 0)) {
      if (pair.IsTimed()) slowdown = std::max(slowdown, pair.Slowdown());
    }
  }
  // A real slowdown shows in every attempt, so the best attempt is kept.
  if (slowdown >= task.slowdown) return;
  task.slowdown = slowdown;
  for (size_t side = 0; side < sides.size(); ++side)
    results[side]->costs = sides[side].costs;
}

// Lists the cases to time. Those that an observed program ran only on the
// baseline are among them if that has a worker.
std::vector<TimingTask> ListTasks(Results& results, Results* baseline,
                                  bool has_baseline_worker) {
  const ResultIndex earlier(baseline);
  const MaskDumpCases mask_dumps(results.cases);
  std::vector<TimingTask> tasks;
  std::set<const CaseResult*> paired;
  for (CaseResult& now : results.cases) {
    if (!IsToBeTimed(now) || mask_dumps.IsMaskDump(now)) continue;
    const CaseResult* before = *paired.insert(earlier.Find(now)).first;
    tasks.push_back(
        {&now, before == nullptr
                   ? nullptr
                   : &baseline->cases[before - baseline->cases.data()]});
  }
  if (baseline == nullptr || !has_baseline_worker) return tasks;
  const MaskDumpCases earlier_dumps(baseline->cases);
  for (CaseResult& before : baseline->cases) {
    if (before.observed && IsToBeTimed(before) && !paired.contains(&before) &&
        !earlier_dumps.IsMaskDump(before))
      tasks.push_back({nullptr, &before});
  }
  return tasks;
}

}  // namespace

bool IsToBeTimed(const CaseResult& result) {
  return !result.costs.empty() && result.test_case.data.values_file.empty() &&
         judge::LibrarySpecOf(result.test_case).has_heuristics &&
         (result.origin == Origin::kUser || IsTimedLayer(result));
}

absl::Status TimeCases(const GateWorkers& workers,
                       std::optional<double> max_slowdown, Results& results,
                       Results* baseline, sys::Progress& progress) {
  if (workers.options.worker.gpus.size() > 1) {
    // All timing is done on one GPU, because no two cards are equally fast.
    CaseRunOptions options = workers.options;
    options.worker.gpus.resize(1);
    TS_ASSIGN_OR_RETURN(const auto candidate,
                        worker::WorkerClient::Open(options.worker));
    std::unique_ptr<worker::WorkerClient> baseline_worker;
    if (workers.baseline != nullptr) {
      TS_ASSIGN_OR_RETURN(baseline_worker,
                          OpenWorkerLike(*workers.baseline, options.worker));
    }
    return TimeCases({options, *candidate, baseline_worker.get()}, max_slowdown,
                     results, baseline, progress);
  }
  // An observed program is judged by its total, which needs no second attempt
  // unless a limit is set.
  const int attempts = results.program && !max_slowdown ? 1 : 3;
  // Only one job can time at once while the others build their plans, and a
  // worker is slow to start, so a further job pays off only for this many
  // cases.
  constexpr size_t kCasesPerJob = 20;
  std::vector<TimingTask> tasks =
      ListTasks(results, baseline, workers.baseline != nullptr);
  std::mutex gpu;
  for (int attempt = 0; attempt < attempts && !tasks.empty(); ++attempt) {
    // A plan that could make the gate red is timed again in fresh processes.
    if (attempt > 0 && max_slowdown) {
      workers.candidate.RestartOnNextCall();
      if (workers.baseline != nullptr) workers.baseline->RestartOnNextCall();
    }
    progress.HoldBack(attempt + 1 < attempts ? 0.3 : 0);
    const sys::Progress::Stage stage =
        progress.AddStage(attempt == 0   ? "timing"
                          : attempt == 1 ? "timing again"
                                         : "timing a third time",
                          "cases", std::vector<double>(tasks.size(), 1));
    const int jobs =
        std::min<int>(workers.options.jobs, 1 + tasks.size() / kCasesPerJob);
    TS_RETURN_IF_ERROR(RunOnBothLibraries(
        workers, jobs, tasks.size(), stage,
        [&](worker::WorkerClient& worker, worker::WorkerClient* baseline_worker,
            size_t i) {
          TimeOnce(tasks[i], worker, baseline_worker, gpu);
          return absl::OkStatus();
        }));
    std::erase_if(tasks, [&](const TimingTask& task) {
      return task.slowdown <= ListedSlowdown(max_slowdown) ||
             std::isinf(task.slowdown);
    });
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::gate
