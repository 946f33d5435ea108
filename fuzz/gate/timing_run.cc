// Times each case on both libraries, in up to three attempts, and keeps the
// attempt with the least slowdown.

#include "fuzz/gate/timing_run.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/gate/mask_dump_cases.h"
#include "fuzz/gate/performance.h"
#include "fuzz/judge/library_spec.h"

namespace tensorsift::gate {

namespace {

struct TimingTask {
  CaseResult* now;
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
  // Side 0 is the candidate, and side 1 is the baseline.
  std::vector<CaseResult> sides = {*task.now};
  if (task.before != nullptr) sides.push_back(*task.before);
  std::vector<judge::PlansToTime> libraries = {
      {&worker, PlansOf(sides[0]), sides[0].api}};
  if (baseline_worker != nullptr && task.before != nullptr)
    libraries.push_back({baseline_worker, PlansOf(sides[1]), sides[1].api});
  const absl::StatusOr<std::vector<judge::PlanTimes>> times =
      judge::TimePlans(task.now->test_case, libraries, gpu);
  if (!times.ok()) {
    task.now->warnings.push_back(
        absl::StrCat("it could not be timed: ", times.status().message()));
    return;
  }
  for (size_t side = 0; side < times->size(); ++side) {
    for (const auto& [plan, time] : (*times)[side])
      sides[side].costs.at(plan).time = time;
  }
  double slowdown = -1;
  if (task.before != nullptr) {
    for (const PlanPair& pair : PairsOf(sides[1], sides[0], 0)) {
      if (pair.IsTimed()) slowdown = std::max(slowdown, pair.Slowdown());
    }
  }
  // A real slowdown shows in every attempt, so the best attempt is kept.
  if (slowdown >= task.slowdown) return;
  task.slowdown = slowdown;
  task.now->costs = sides[0].costs;
  if (libraries.size() > 1) task.before->costs = sides[1].costs;
}

}  // namespace

bool IsToBeTimed(const CaseResult& result) {
  return !result.costs.empty() &&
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
  constexpr int kAttempts = 3;
  // Only one job can time at once while the others build their plans, and a
  // worker is slow to start, so a further job pays off only for this many
  // cases.
  constexpr size_t kCasesPerJob = 20;
  const ResultIndex earlier(baseline);
  const MaskDumpCases mask_dumps(results.cases);
  std::vector<TimingTask> tasks;
  for (CaseResult& now : results.cases) {
    if (!IsToBeTimed(now) || mask_dumps.IsMaskDump(now)) continue;
    const CaseResult* before = earlier.Find(now);
    tasks.push_back(
        {&now, before == nullptr
                   ? nullptr
                   : &baseline->cases[before - baseline->cases.data()]});
  }
  std::mutex gpu;
  for (int attempt = 0; attempt < kAttempts && !tasks.empty(); ++attempt) {
    if (attempt > 0) {
      workers.candidate.RestartOnNextCall();
      if (workers.baseline != nullptr) workers.baseline->RestartOnNextCall();
    }
    const sys::Progress::Stage stage = progress.AddStage(
        "timing", "cases", std::vector<double>(tasks.size(), 1));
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
