// Takes a gate through its steps: gathering the cases, perhaps from the program
// itself, running the baseline and the candidate, confirming new failures,
// timing, and reducing the worst causes.

#include "fuzz/gate/gate.h"

#include <algorithm>
#include <functional>
#include <iostream>
#include <memory>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/rules/live_issues.h"
#include "fuzz/gate/baseline_plans.h"
#include "fuzz/gate/cause_reduction.h"
#include "fuzz/gate/confirmation.h"
#include "fuzz/gate/libraries.h"
#include "fuzz/gate/program_run.h"
#include "fuzz/gate/program_sides.h"
#include "fuzz/gate/result_cache.h"
#include "fuzz/gate/runner.h"
#include "fuzz/gate/timing_run.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/system/stored_file.h"
#include "fuzz/worker/early_workers.h"
#include "fuzz/worker/frontends.h"
#include "oracle/random.h"

namespace tensorsift::gate {
namespace {

using worker::kKernelCacheVariable;

void Announce(const char* role, const Environment& environment,
              sys::Progress& progress) {
  const auto pause = progress.Pause();
  std::cerr << role << setup::Describe(environment) << "\n";
}

void EndEarlyWorkers(const worker::WorkerOptions& options) {
  if (options.early_workers != nullptr) options.early_workers->EndTheRest();
}

class GateRunner {
 public:
  GateRunner(GateConfig config, Shard& shard)
      : config_(std::move(config)), shard_(shard) {
    if (config_.host_only)
      config_.worker.variables[worker::kVisibleDevices] = "";
    run_.is_shard = config_.shards > 0;
    GiveEmptyKernelCache("candidate", config_.worker);
    run_.coverage.allows_unchecked = config_.allow_unchecked;
    run_.max_slowdown = config_.max_slowdown;
  }

  absl::Status Run() {
    TS_RETURN_IF_ERROR(setup::PrepareWorkers(config_));
    chosen_frontend_ = config_.worker.frontend;
    TS_ASSIGN_OR_RETURN(issues_, config_.LoadKnownIssues());
    TS_RETURN_IF_ERROR(FindBaseline());
    TS_ASSIGN_OR_RETURN(cases_, GatherCases());
    const std::vector<CaseResult> all =
        run_.is_shard ? cases_ : std::vector<CaseResult>();
    if (run_.is_shard)
      shard_.gate = KeepCasesOfShard(shard_.index, shard_.count, cases_);
    StartWorkersEarly();
    TS_RETURN_IF_ERROR(OpenLibraries());
    TS_RETURN_IF_ERROR(config_.program.command.empty()
                           ? ChooseSides(run_.is_shard ? all : cases_)
                           : RunProgram());
    TS_RETURN_IF_ERROR(UseProgramsFrontends());
    EndStep("starting");

    sys::Progress progress("gate");
    if (baseline_worker_ != nullptr || run_.baseline)
      Announce("Baseline:  ", baseline_environment_, progress);
    Announce("Candidate: ", worker_->environment(), progress);
    TS_RETURN_IF_ERROR(RunSides(progress));
    EndEarlyWorkers(config_.worker);
    if (baseline_options_) EndEarlyWorkers(*baseline_options_);
    EndStep("checking");
    shard_.against = absl::StrCat(
        oracle::StableHash(shard_.against + DescribeKnownIssues()));
    TS_RETURN_IF_ERROR(
        Compare({OptionsOfCandidate(), *worker_, baseline_worker_.get(),
                 IfGuarded(baseline_guard_)},
                progress));
    EndStep("timing");
    if (!run_.is_shard && !run_.results.program)
      ReduceCauses(config_.reduced_causes, config_.jobs,
                   {.worker = config_.worker,
                    .guard = IfGuarded(guard_),
                    .issues = &guard_,
                    .baseline = baseline_options_},
                   run_, progress);
    EndStep("reducing");
    if (run_.is_shard && run_.baseline && baseline_worker_ == nullptr)
      KeepBaselineOfShard(shard_, all, *run_.baseline);
    return absl::OkStatus();
  }

 private:
  const KnownIssues* IfGuarded(const KnownIssues& guard) const {
    return config_.guarded ? &guard : nullptr;
  }

  // In a gate of a program, each library compiles its kernels from scratch,
  // once for the program and its workers. The library that is in daily use
  // would otherwise seem to build its plans several times as fast.
  void GiveEmptyKernelCache(const char* role, worker::WorkerOptions& options) {
    if (config_.program.command.empty()) return;
    if (!kernel_caches_) kernel_caches_.emplace();
    options.variables[kKernelCacheVariable] = kernel_caches_->path() / role;
  }

  CaseRunOptions OptionsOfCandidate() const {
    return {config_.worker, IfGuarded(guard_), config_.jobs};
  }

  // Resolves a baseline that is a library, or loads one that was saved.
  absl::Status FindBaseline() {
    TS_ASSIGN_OR_RETURN(const sys::Path baseline,
                        releases::ResolveCudnn(config_.baseline));
    // The candidate gets the baseline's frontend, so that any difference is due
    // to cuDNN.
    if (sys::IsFolder(baseline)) {
      worker::PreferFrontend(worker::FrontendFor(baseline),
                             config_.worker.frontend);
      baseline_options_ = config_.worker;
      baseline_options_->cudnn = baseline;
      GiveEmptyKernelCache("baseline", *baseline_options_);
    } else if (!baseline.empty()) {
      TS_RETURN_IF_ERROR(LoadSavedBaseline());
      worker::PreferFrontend(
          worker::FrontendNamed(run_.baseline->environment.frontend),
          config_.worker.frontend);
    }
    return absl::OkStatus();
  }

  absl::Status LoadSavedBaseline() {
    const absl::StatusOr<std::string> text = sys::ReadFile(config_.baseline);
    if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
    absl::StatusOr<Results> saved = ParseResults(*text);
    if (!saved.ok() && ParseShard(*text).ok())
      saved = absl::InvalidArgumentError(
          "it is one shard; merge makes a baseline of them all");
    if (!saved.ok())
      return absl::InvalidArgumentError(absl::StrCat(
          config_.baseline.string(),
          " is not a saved gate result: ", saved.status().message()));
    run_.baseline = *std::move(saved);
    shard_.against =
        absl::StrCat(oracle::StableHash(FormatResults(*run_.baseline)));
    return absl::OkStatus();
  }

  // A saved baseline brings its own suite, because this release may generate
  // other cases than the one that saved it.
  absl::StatusOr<std::vector<CaseResult>> ChooseSuite() const {
    constexpr int64_t kDefaultSuite = 2000;
    if (!run_.baseline) return MakeSuite(config_.suite.value_or(kDefaultSuite));
    std::vector<CaseResult> suite;
    for (const CaseResult& result : run_.baseline->cases)
      if (result.origin == Origin::kSuite) suite.push_back(result);
    if (std::ssize(suite) < config_.suite.value_or(1))
      return absl::FailedPreconditionError(absl::StrCat(
          "the baseline was saved with a suite of ", suite.size(),
          " cases, and this gate needs more. Save it again, or give ",
          suite.empty() ? "--only or " : "", "--suite ", suite.size()));
    suite.resize(config_.suite.value_or(std::ssize(suite)));
    return suite;
  }

  // Returns the cases of the whole gate, with their choice of plans.
  absl::StatusOr<std::vector<CaseResult>> GatherCases() {
    std::vector<CaseResult> cases = std::move(config_.cases);
    for (const sys::Path& file : config_.capture_records) {
      TS_ASSIGN_OR_RETURN(const importer::CaptureRecord record,
                          sys::LoadStoredFile(file, "the record of a capture",
                                              importer::ParseCaptureRecord));
      captures_.push_back({file.parent_path(), record});
    }
    if (!config_.only) {
      TS_ASSIGN_OR_RETURN(const std::vector<CaseResult> suite, ChooseSuite());
      cases.insert(cases.end(), suite.begin(), suite.end());
    }
    SetPlanChoice(config_.plans, cases);
    if (run_.baseline && !run_.baseline->program)
      TS_RETURN_IF_ERROR(NarrowBaseline(cases, *run_.baseline));
    return cases;
  }

  // The jobs begin on the two libraries in equal numbers. A program has the GPU
  // to itself, so no worker waits beside it.
  void StartWorkersEarly() {
    if (!config_.program.command.empty()) return;
    const int jobs = baseline_options_ ? (config_.jobs + 1) / 2 : config_.jobs;
    setup::StartWorkersEarly(cases_.size(), jobs, config_.worker);
    if (baseline_options_)
      setup::StartWorkersEarly(cases_.size(), jobs + 1, *baseline_options_);
  }

  // Starts a worker on each library, and checks that the two can be compared.
  absl::Status OpenLibraries() {
    std::set<Library> libraries;
    for (const CaseResult& entry : cases_)
      libraries.insert(LibraryOf(entry.test_case));
    TS_ASSIGN_OR_RETURN(worker_, setup::OpenWorker(config_, libraries));
    const Environment& candidate = worker_->environment();
    if (candidate.gpu.empty() && !config_.host_only)
      return absl::FailedPreconditionError(
          "there is no GPU, so no result would be checked; --host-only gates "
          "planning and compiling alone");
    if (run_.is_shard) shard_.library = FingerprintOf(candidate);
    guard_ = LiveIssuesOn(issues_, candidate.platform());
    if (!baseline_options_) {
      if (!run_.baseline) return absl::OkStatus();
      baseline_environment_ = run_.baseline->environment;
      return CheckComparable(baseline_environment_, candidate);
    }
    TS_ASSIGN_OR_RETURN(baseline_worker_,
                        worker::WorkerClient::Open(*baseline_options_));
    baseline_environment_ = baseline_worker_->environment();
    TS_RETURN_IF_ERROR(CheckComparable(baseline_environment_, candidate));
    if (IsSameLibrary(baseline_environment_, candidate)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the baseline and the candidate are the same library: cuDNN ",
          candidate.cudnn, " in ", candidate.cudnn_path));
    }
    if (run_.is_shard) shard_.against = FingerprintOf(baseline_environment_);
    // The baseline has the candidate's MLIR, which its worker has yet to start.
    Environment with_mlir = baseline_environment_;
    with_mlir.mlir = candidate.mlir;
    baseline_guard_ = LiveIssuesOn(issues_, with_mlir.platform());
    return absl::OkStatus();
  }

  // Gives each library what the program did in these runs on it.
  void SetObservedSides(const std::vector<CapturedFolder>& on_baseline,
                        const std::vector<CapturedFolder>& on_candidate) {
    candidate_ = ObservedSide(cases_, on_candidate, captures_,
                              worker_->environment().cudnn);
    baseline_ = ObservedSide(cases_, on_baseline, captures_,
                             baseline_environment_.cudnn);
    AddTriedGraphs(candidate_, baseline_);
    const auto is_on_neither = [&](const CaseResult& entry) {
      return std::ranges::count(candidate_.cases, entry.name,
                                &CaseResult::name) +
                 std::ranges::count(baseline_.cases, entry.name,
                                    &CaseResult::name) ==
             0;
    };
    if (const auto idle = std::ranges::count_if(cases_, is_on_neither);
        idle > 0)
      run_.notes.push_back(
          absl::StrCat("Cases that the program executed on neither release, "
                       "and that were not run: ",
                       idle));
    for (const auto& [path, record] : on_candidate)
      run_.coverage.Add(path, record, cases_);
    for (const CapturedFolder& folder : on_baseline) {
      for (const importer::CapturedRun& run : folder.record) {
        if (run.left_out.empty() || !run_.coverage.left_out.empty()) continue;
        run_.notes.push_back(
            "Part of the program's run on the baseline was left out: " +
            run.left_out.front().reason);
        return;
      }
    }
  }

  // Captures the program on each library.
  absl::Status RunProgram() {
    if (run_.baseline && !run_.baseline->program)
      return absl::FailedPreconditionError(
          "the baseline was not saved by a gate of a program; save it again in "
          "that way, or give its cuDNN as --baseline");
    // The program has the GPU to itself. The workers start again when needed.
    worker_->RestartOnNextCall();
    importer::CaptureConfig program = config_.program;
    program.replaces = importer::CaptureConfig::Replaces::kAll;
    if (baseline_worker_ != nullptr) {
      baseline_worker_->RestartOnNextCall();
      program.variables[kKernelCacheVariable] =
          baseline_options_->variables.at(kKernelCacheVariable);
      TS_ASSIGN_OR_RETURN(
          captures_.emplace_back(),
          RunProgramOn(program, baseline_environment_, "baseline", cases_));
      program.replaces = importer::CaptureConfig::Replaces::kNone;
    }
    const std::vector<CapturedFolder> on_baseline = captures_;
    program.variables[kKernelCacheVariable] =
        config_.worker.variables.at(kKernelCacheVariable);
    TS_ASSIGN_OR_RETURN(
        captures_.emplace_back(),
        RunProgramOn(program, worker_->environment(), "candidate", cases_));
    SetObservedSides(on_baseline, {captures_.back()});
    if (!candidate_.cases.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("nothing was checked, because the program made no call "
                     "that a case can hold on cuDNN ",
                     worker_->environment().cudnn,
                     run_.coverage.left_out.empty()
                         ? ""
                         : ": " + run_.coverage.left_out.front().reason));
  }

  // Decides what each library runs of the given cases. `all` also has those of
  // the other shards.
  absl::Status ChooseSides(const std::vector<CaseResult>& all) {
    const std::string& version = worker_->environment().cudnn;
    const std::vector<CapturedFolder> on_candidate = RunsOn(captures_, version);
    const std::vector<CapturedFolder> on_baseline =
        RunsOn(captures_, baseline_environment_.cudnn);
    const bool knows_baseline =
        baseline_worker_ != nullptr
            ? !on_baseline.empty() && baseline_environment_.cudnn != version
            : run_.baseline && run_.baseline->program;
    if (knows_baseline && !on_candidate.empty() && !run_.is_shard &&
        !config_.host_only &&
        config_.plans.value_or(GatePlans::kUsed) == GatePlans::kUsed) {
      SetObservedSides(on_baseline, on_candidate);
      return absl::OkStatus();
    }
    if (run_.baseline && run_.baseline->program)
      return absl::FailedPreconditionError(
          "the baseline holds only the plans that a program ran, so this gate "
          "needs that program too, after --");
    candidate_ = baseline_ = {cases_};
    for (const auto& [path, record] : captures_)
      run_.coverage.Add(path, record, all);
    if (!captures_.empty() && !config_.baseline.empty() && !config_.host_only)
      run_.notes.push_back(absl::StrCat(
          "The program was not captured on both releases, so ",
          config_.plans.value_or(GatePlans::kAll) == GatePlans::kAll
              ? "every plan that it could pick was checked"
              : "the choice of plans assumes that it takes cuDNN's default"));
    if (MayPickAnyPlan(all, all)) WidenToAllPlans();
    return absl::OkStatus();
  }

  // With --plans used, has the captured cases run all their plans on both
  // libraries. Returns whether that has changed any case.
  bool WidenToAllPlans() {
    if (config_.plans != GatePlans::kUsed || baseline_worker_ == nullptr ||
        config_.host_only)
      return false;
    bool has_changed = false;
    for (CaseResult& entry : candidate_.cases) {
      if (entry.FallsBackToDefault() &&
          run_.coverage.calls_by_case.contains(entry.Key()))
        has_changed |=
            std::exchange(entry.plans, GatePlans::kAll) != GatePlans::kAll;
    }
    if (!has_changed) return false;
    baseline_ = candidate_;
    run_.notes = {
        "The program was not captured on both releases, and it autotunes or "
        "passes over default plans, so every plan that it could pick was "
        "checked"};
    return true;
  }

  // Gives each observed side the frontend that is most like the program's own,
  // unless the user has chosen one.
  absl::Status UseProgramsFrontends() {
    bool has_changed = false;
    const auto prefer = [&](const Side& side, worker::WorkerOptions& options) {
      if (!side.program || side.program->frontend.empty()) return;
      std::string frontend = chosen_frontend_;
      worker::PreferFrontend(worker::NearestFrontend(side.program->frontend),
                             frontend);
      has_changed |= std::exchange(options.frontend, frontend) != frontend;
    };
    prefer(candidate_, config_.worker);
    if (baseline_options_) prefer(baseline_, *baseline_options_);
    return has_changed ? OpenLibraries() : absl::OkStatus();
  }

  ResultCache CacheOf(const worker::WorkerClient& worker) const {
    return {worker.options(), worker.environment(),
            config_.guarded ? DescribeKnownIssues() : ""};
  }

  // Runs the candidate's cases and, if the baseline is a library, those of the
  // baseline's that the cache lacks. The candidate's results are kept too,
  // since it may be the next baseline.
  absl::Status RunSidesOnce(sys::Progress& progress, bool is_repeat) {
    const Environment environment = worker_->environment();
    const char* suffix = is_repeat ? ", all plans" : "";
    const ResultCache cache = CacheOf(*worker_);
    std::vector<CasesOnLibrary> libraries = {
        {worker_.get(), OptionsOfCandidate(), &candidate_.cases,
         AddStage(progress,
                  baseline_worker_ != nullptr
                      ? absl::StrCat("candidate", suffix).c_str()
                      : "",
                  candidate_.cases, environment),
         std::bind_front(&ResultCache::Keep, &cache)}};
    std::optional<BaselineCases> baseline;
    if (baseline_worker_ != nullptr) {
      baseline.emplace(baseline_.cases, CacheOf(*baseline_worker_),
                       /*reuses=*/!config_.rerun_baseline);
      run_.reused_results = baseline->reused();
      if (baseline->reused() > 0) EndEarlyWorkers(*baseline_options_);
      libraries.push_back(
          {baseline_worker_.get(),
           {*baseline_options_, IfGuarded(baseline_guard_), config_.jobs},
           &baseline->to_run(),
           AddStage(progress, absl::StrCat("baseline", suffix).c_str(),
                    baseline->to_run(), environment),
           std::bind_front(&ResultCache::Keep, &baseline->cache())});
    }
    TS_ASSIGN_OR_RETURN(std::vector<Results> results, RunCases(libraries));
    if (baseline) {
      run_.baseline = baseline->Complete(std::move(results.back()));
      run_.baseline->program = baseline_.program;
    }
    run_.results = std::move(results.front());
    run_.results.program = candidate_.program;
    return absl::OkStatus();
  }

  absl::Status RunSides(sys::Progress& progress) {
    // Confirming and timing follow. They take most of the time of a gate that
    // has only a program's cases.
    progress.HoldBack(config_.only ? 0.5 : 0.25);
    TS_RETURN_IF_ERROR(RunSidesOnce(progress, /*is_repeat=*/false));
    // Only now are the default plans known.
    if (baseline_worker_ != nullptr && !candidate_.program && !run_.is_shard &&
        MayPickAnyPlan(run_.baseline->cases, run_.results.cases) &&
        WidenToAllPlans())
      return RunSidesOnce(progress, /*is_repeat=*/true);
    return absl::OkStatus();
  }

  // Returns text that changes when the known issues or their use do.
  std::string DescribeKnownIssues() const {
    std::string text;
    for (const KnownIssue& issue : issues_)
      absl::StrAppend(&text, " ", issue.id);
    for (const sys::Path& file : config_.known_issue_files)
      absl::StrAppend(&text, sys::ReadFile(file).value_or(""));
    return config_.guarded ? text + " guarded" : text;
  }

  // Adds the time since the last call to the step that has just ended.
  void EndStep(const char* name) {
    const absl::Time now = sys::MonotonicNow();
    run_.seconds[name] +=
        absl::ToDoubleSeconds(now - std::exchange(step_start_, now));
  }

  // Compares the results, confirms the new failures, and times the plans.
  absl::Status Compare(const GateWorkers& workers, sys::Progress& progress) {
    Results* baseline = run_.baseline ? &*run_.baseline : nullptr;
    run_.diffs = CompareResults(run_.results, baseline, issues_);
    TS_RETURN_IF_ERROR(CheckConclusive(run_));
    progress.HoldBack(0.8);
    TS_RETURN_IF_ERROR(ConfirmNewFailures(workers, run_.diffs, run_.results,
                                          baseline, progress));
    EndStep("confirming");
    run_.diffs = CompareResults(run_.results, baseline, issues_);
    if (baseline == nullptr && !config_.always_time && !run_.results.program)
      return absl::OkStatus();
    return TimeCases(workers, run_.max_slowdown, run_.results, baseline,
                     progress);
  }

  std::optional<sys::ScratchFolder> kernel_caches_;
  absl::Time step_start_ = sys::MonotonicNow();
  GateConfig config_;
  Shard& shard_;
  GateRun& run_ = shard_.run;
  KnownIssues issues_;
  std::string chosen_frontend_;  // The user's choice. May be empty.
  std::vector<CaseResult> cases_;
  std::vector<CapturedFolder> captures_;
  Side candidate_;
  std::unique_ptr<worker::WorkerClient> worker_;
  KnownIssues guard_;
  Environment baseline_environment_;
  // These four are used only if the baseline is a library.
  Side baseline_;
  std::optional<worker::WorkerOptions> baseline_options_;
  std::unique_ptr<worker::WorkerClient> baseline_worker_;
  KnownIssues baseline_guard_;
};

}  // namespace

Shard RunGate(GateConfig config) {
  Shard shard{config.shard, config.shards};
  shard.run.error = GateRunner(std::move(config), shard).Run();
  return shard;
}

}  // namespace tensorsift::gate
