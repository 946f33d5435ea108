// Judges the cases on a pool of workers, and then times them alone on the GPU
// if that is asked for.

#include "fuzz/replay/replay.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/ops/mma_instruction.h"
#include "engine/rules/live_issues.h"
#include "fuzz/gate/mask_dump_cases.h"
#include "fuzz/gate/runner.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/replay/plan_times.h"
#include "fuzz/system/clock.h"
#include "fuzz/worker/pool.h"

namespace tensorsift::replay {
namespace {

// Returns ReplayResult::not_checked. On a GPU, cuDNN has all of its engines, so
// its refusal of a graph counts as a result.
std::string WhyNotChecked(const gate::CaseResult& entry,
                          const judge::Outcome& outcome,
                          const Environment& environment, bool plans_only,
                          const gate::MaskDumpCases& mask_dumps) {
  if (outcome.verdict == Verdict::kHarnessError) return outcome.reason;
  if (IsFinding(outcome.verdict) || plans_only) return "";
  const bool depends_on_gpu =
      outcome.verdict == Verdict::kPlanned ||
      (outcome.verdict == Verdict::kUnsupported &&
       judge::LibrarySpecOf(entry.test_case).has_heuristics);
  if (environment.gpu.empty() && depends_on_gpu)
    return "there is no GPU; --host-only asks for no execution";
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (mask_dumps.LeavesUnchecked(entry, plan.verdict))
      return absl::StrCat("plan ", plan.name, " is ", Name(plan.verdict), ": ",
                          plan.reason);
  }
  return "";
}

}  // namespace

absl::Status RunReplay(ReplayConfig config,
                       absl::FunctionRef<void(const ReplayResult&)> on_result) {
  TS_ASSIGN_OR_RETURN(const KnownIssues all_issues, config.LoadKnownIssues());
  std::vector<gate::CaseResult>& cases = config.cases;
  if (cases.empty()) return absl::OkStatus();
  std::set<Library> libraries;
  for (gate::CaseResult& entry : cases) {
    if (!config.plans.empty()) entry.test_case.run.plan.clear();
    libraries.insert(LibraryOf(entry.test_case));
  }
  if (config.host_only) config.worker.variables[worker::kVisibleDevices] = "";
  const bool plans_only =
      config.host_only || config.worker.gpu_profile != nullptr;
  TS_ASSIGN_OR_RETURN(const auto worker, setup::OpenWorker(config, libraries));
  const Environment environment = worker->environment();
  const KnownIssues issues = LiveIssuesOn(all_issues, environment.platform());
  const KnownIssues recognized =
      IssuesToRecognizeOn(all_issues, environment.platform());
  if (config.timing && environment.gpu.empty())
    return absl::FailedPreconditionError(
        "there is no GPU, and --timing asks for one");
  setup::AnnounceEnvironment(environment,
                             ": graphs are planned, and no kernel is executed");

  const gate::MaskDumpCases mask_dumps(cases);
  std::vector<ReplayResult> results(cases.size());
  sys::Progress progress("replay");
  const sys::Progress::Stage stage =
      gate::AddStage(progress, "", cases, environment);
  const auto judge = [&](worker::WorkerClient& executor, size_t i) {
    const judge::JudgeOptions options{
        .plans = config.plans.empty() ? judge::PlanChoice()
                                      : judge::PlanChoice::Parse(config.plans),
        .guard = config.guarded ? &issues : nullptr,
        .vary_data = config.plans == "sample",
        .on_progress = [&](double share) { stage.Report(i, share); }};
    const Case& test_case = cases[i].test_case;
    ReplayResult& result = results[i];
    const absl::Time start = sys::MonotonicNow();
    const double in_libraries = executor.use().library_seconds;
    stage.Report(i, 0);
    result = {&cases[i], &environment,
              judge::Judge(executor, test_case, options)};
    result.seconds = absl::ToDoubleSeconds(sys::MonotonicNow() - start);
    result.library_seconds = executor.use().library_seconds - in_libraries;
    result.explanation =
        Explain(executor, test_case, result.outcome, recognized, options.guard);
    result.not_checked = WhyNotChecked(cases[i], result.outcome, environment,
                                       plans_only, mask_dumps);
    result.non_finite = BlameNonFinite(test_case, result.outcome);
    // Bounds that reach infinity are too wide to be conclusive, and are the
    // answer.
    if (result.non_finite && result.non_finite->blame == Blame::kInputs &&
        result.outcome.verdict == Verdict::kInconclusive)
      result.not_checked.clear();
    stage.Finish(i);
  };
  const auto deliver = [&](size_t i) {
    const auto pause = progress.Pause();
    on_result(std::exchange(results[i], {}));
  };
  absl::Status status = worker::RunOnWorkers(
      *worker, config.worker, config.jobs, cases.size(), judge,
      [&](size_t i) {
        if (!config.timing) deliver(i);
      },
      gate::EstimateCosts(cases, environment));
  if (!config.timing) return status;
  // Timing waits until all cases are judged, so that it has the GPU to itself.
  const sys::Progress::Stage timing =
      gate::AddStage(progress, "timing", cases, environment);
  for (size_t i = 0; i < cases.size(); ++i) {
    timing.Report(i, 0);
    results[i].times =
        TimeOutcome(*worker, cases[i].test_case, results[i].outcome);
    timing.Finish(i);
    deliver(i);
  }
  return status;
}

}  // namespace tensorsift::replay
