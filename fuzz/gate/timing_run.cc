// Times each case on both libraries, in up to three attempts, and keeps the
// attempt with the least slowdown.

#include "fuzz/gate/timing_run.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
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
              worker::WorkerClient* baseline_worker, judge::GpuTurns& gpu) {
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

// Makes one attempt at each task, with a worker of each library for each job.
// The workers that have checked the cases serve first, unless `afresh` is set.
absl::Status TimeAll(const TimingWorkers& workers, bool afresh,
                     std::vector<TimingTask>& tasks,
                     sys::Progress::Stage stage) {
  // Only one job at a time takes samples, while the others build their plans.
  // So a job pays off for only a few cases, or for many if its workers have yet
  // to start.
  constexpr int kCasesPerJob = 4;
  constexpr int kCasesPerNewJob = 20;
  worker::WorkerPool& candidate = workers.candidate;
  worker::WorkerPool* baseline = workers.baseline;
  const int count = static_cast<int>(tasks.size());
  const int idle =
      std::min(candidate.idle_count(),
               baseline != nullptr ? baseline->idle_count() : count);
  const int further_jobs =
      candidate.first().environment().gpu_is_exclusive
          ? 0
          : std::min(std::max(std::min(afresh ? 0 : idle, count / kCasesPerJob),
                              count / kCasesPerNewJob),
                     (workers.jobs - 1) / (baseline != nullptr ? 2 : 1));
  judge::GpuTurns gpu;
  std::atomic<size_t> next = 0;
  const auto work = [&](worker::WorkerClient& worker,
                        worker::WorkerClient* baseline_worker) {
    if (afresh) worker.RestartOnNextCall();
    if (afresh && baseline_worker != nullptr)
      baseline_worker->RestartOnNextCall();
    for (size_t i = next++; i < tasks.size(); i = next++) {
      stage.Report(i, 0);
      TimeOnce(tasks[i], worker, baseline_worker, gpu);
      stage.Finish(i);
    }
  };
  const auto work_on_further_workers = [&] {
    TS_ASSIGN_OR_RETURN(auto worker, candidate.Take());
    std::unique_ptr<worker::WorkerClient> baseline_worker;
    if (baseline != nullptr) {
      TS_ASSIGN_OR_RETURN(baseline_worker, baseline->Take());
    }
    work(*worker, baseline_worker.get());
    // A process that ends would disturb the other jobs' samples.
    candidate.Keep(std::move(worker));
    if (baseline != nullptr) baseline->Keep(std::move(baseline_worker));
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> others(further_jobs);
  for (std::future<absl::Status>& other : others)
    other = std::async(std::launch::async, work_on_further_workers);
  work(candidate.first(), baseline != nullptr ? &baseline->first() : nullptr);
  absl::Status status;
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

// The workers of a pool's library on the first of its GPUs.
struct WorkersOnOneGpu {
  absl::Status Open(const worker::WorkerPool& like) {
    worker::WorkerOptions options = like.options();
    options.gpus.resize(1);
    TS_ASSIGN_OR_RETURN(first, worker::WorkerClient::Open(options));
    pool = std::make_unique<worker::WorkerPool>(*first, options);
    return absl::OkStatus();
  }

  std::unique_ptr<worker::WorkerClient> first;
  std::unique_ptr<worker::WorkerPool> pool;
};

}  // namespace

bool IsToBeTimed(const CaseResult& result) {
  return !result.costs.empty() && result.test_case.data.values_file.empty() &&
         judge::LibrarySpecOf(result.test_case).has_heuristics &&
         (result.origin == Origin::kUser || IsTimedLayer(result));
}

absl::Status TimeCases(const TimingWorkers& workers,
                       std::optional<double> max_slowdown, Results& results,
                       Results* baseline, sys::Progress& progress) {
  if (workers.candidate.options().gpus.size() > 1) {
    // All timing is done on one GPU, because no two cards are equally fast.
    WorkersOnOneGpu now;
    WorkersOnOneGpu before;
    TS_RETURN_IF_ERROR(now.Open(workers.candidate));
    if (workers.baseline != nullptr)
      TS_RETURN_IF_ERROR(before.Open(*workers.baseline));
    return TimeCases({*now.pool, before.pool.get(), workers.jobs}, max_slowdown,
                     results, baseline, progress);
  }
  // An observed program is judged by its total, which needs no second attempt
  // unless a limit is set.
  const int attempts = results.program && !max_slowdown ? 1 : 3;
  std::vector<TimingTask> tasks =
      ListTasks(results, baseline, workers.baseline != nullptr);
  for (int attempt = 0; attempt < attempts && !tasks.empty(); ++attempt) {
    progress.HoldBack(attempt + 1 < attempts ? 0.3 : 0);
    const sys::Progress::Stage stage =
        progress.AddStage(attempt == 0   ? "timing"
                          : attempt == 1 ? "timing again"
                                         : "timing a third time",
                          "cases", std::vector<double>(tasks.size(), 1));
    // A plan that could make the gate red is timed again in fresh processes.
    TS_RETURN_IF_ERROR(
        TimeAll(workers, /*afresh=*/attempt > 0 && max_slowdown, tasks, stage));
    std::erase_if(tasks, [&](const TimingTask& task) {
      return task.slowdown <= ListedSlowdown(max_slowdown) ||
             std::isinf(task.slowdown);
    });
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::gate
