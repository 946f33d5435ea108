// Takes a gate through its steps: gathering the cases, perhaps from the program
// itself, running the baseline and the candidate, confirming and reducing new
// failures, and timing.

#include "fuzz/gate/gate.h"

#include <algorithm>
#include <iostream>
#include <memory>
#include <set>
#include <thread>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/rules/live_issues.h"
#include "fuzz/gate/baseline_plans.h"
#include "fuzz/gate/failure_triage.h"
#include "fuzz/gate/libraries.h"
#include "fuzz/gate/program_run.h"
#include "fuzz/gate/result_cache.h"
#include "fuzz/gate/runner.h"
#include "fuzz/gate/side_choice.h"
#include "fuzz/gate/timing_run.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/system/stored_file.h"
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

  GateRunner(const GateRunner&) = delete;
  GateRunner& operator=(const GateRunner&) = delete;
  // The driver takes a while to let a process end, so they end side by side.
  ~GateRunner() {
    const std::jthread candidates([this] { pool_.reset(); });
    const std::jthread baselines([this] { baseline_pool_.reset(); });
    const std::jthread baseline([this] {
      if (baseline_worker_ != nullptr) baseline_worker_->RestartOnNextCall();
    });
    worker_.reset();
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
    TS_RETURN_IF_ERROR(OpenLibraries());
    sides_.emplace(config_, cases_, captures_,
                   ComparedReleases{worker_->environment().cudnn,
                                    baseline_environment_.cudnn,
                                    baseline_worker_ != nullptr},
                   run_);
    TS_RETURN_IF_ERROR(config_.program.command.empty()
                           ? sides_->Choose(run_.is_shard ? all : cases_)
                           : RunProgram());
    TS_RETURN_IF_ERROR(UseProgramsFrontends());
    EndStep("starting");

    sys::Progress progress("gate");
    if (baseline_worker_ != nullptr || run_.baseline)
      Announce("Baseline:  ", baseline_environment_, progress);
    Announce("Candidate: ", worker_->environment(), progress);
    pool_.emplace(*worker_, config_.worker);
    if (baseline_worker_ != nullptr)
      baseline_pool_.emplace(*baseline_worker_, *baseline_options_);
    FailureTriage triage(OptionsOfTriage());
    TS_RETURN_IF_ERROR(RunSides(triage, progress));
    EndStep("checking");
    shard_.against = absl::StrCat(
        oracle::StableHash(shard_.against + DescribeKnownIssues()));
    TS_RETURN_IF_ERROR(FinishTriage(triage, progress));
    EndStep("triage");
    if (run_.baseline || config_.always_time || run_.results.program)
      TS_RETURN_IF_ERROR(TimeCases(
          {*pool_, baseline_pool_ ? &*baseline_pool_ : nullptr, config_.jobs},
          run_.max_slowdown, run_.results,
          run_.baseline ? &*run_.baseline : nullptr, progress));
    EndStep("timing");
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

  FailureTriageOptions OptionsOfTriage() const {
    FailureTriageOptions options{
        .candidate = {config_.worker, IfGuarded(guard_)},
        .issues = &issues_,
        .live_issues = &guard_,
        .causes_to_shrink = run_.is_shard || sides_->candidate().program
                                ? 0
                                : config_.reduced_causes,
        .jobs = worker_->environment().gpu_is_exclusive ? 1 : config_.jobs};
    if (baseline_options_)
      options.baseline = {*baseline_options_, IfGuarded(baseline_guard_)};
    return options;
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
    sides_->SetObserved(on_baseline, {captures_.back()});
    if (!sides_->candidate().cases.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("nothing was checked, because the program made no call "
                     "that a case can hold on cuDNN ",
                     worker_->environment().cudnn,
                     run_.coverage.left_out.empty()
                         ? ""
                         : ": " + run_.coverage.left_out.front().reason));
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
    prefer(sides_->candidate(), config_.worker);
    if (baseline_options_) prefer(sides_->baseline(), *baseline_options_);
    return has_changed ? OpenLibraries() : absl::OkStatus();
  }

  ResultCache CacheOf(const worker::WorkerClient& worker) const {
    return {worker.options(), worker.environment(),
            config_.guarded ? DescribeKnownIssues() : ""};
  }

  // Runs the candidate's cases and, if the baseline is a library, those of the
  // baseline's that the cache lacks. The candidate's results are kept too,
  // since it may be the next baseline.
  absl::Status RunSidesOnce(FailureTriage& triage, sys::Progress& progress,
                            bool is_repeat) {
    const Environment environment = worker_->environment();
    const std::vector<CaseResult>& cases = sides_->candidate().cases;
    const char* suffix = is_repeat ? ", all plans" : "";
    const ResultCache cache = CacheOf(*worker_);
    std::vector<CasesOnLibrary> libraries = {
        {&*pool_, IfGuarded(guard_), &cases,
         AddStage(
             progress,
             baseline_pool_ ? absl::StrCat("candidate", suffix).c_str() : "",
             cases, environment),
         [&](const CaseResult& result) {
           cache.Keep(result);
           triage.AddCandidateResult(result);
         }}};
    std::optional<BaselineCases> baseline;
    if (baseline_pool_) {
      baseline.emplace(sides_->baseline().cases, CacheOf(*baseline_worker_),
                       /*reuses=*/!config_.rerun_baseline);
      run_.reused_results = baseline->reused();
      libraries.push_back(
          {&*baseline_pool_, IfGuarded(baseline_guard_), &baseline->to_run(),
           AddStage(progress, absl::StrCat("baseline", suffix).c_str(),
                    baseline->to_run(), environment),
           [&](const CaseResult& result) {
             baseline->cache().Keep(result);
             triage.AddBaselineResult(result);
           }});
    }
    // The cases of a captured program may have to run again on all plans, so
    // their triage waits for the end.
    if (captures_.empty())
      triage.Begin(environment, baseline
                                    ? baseline->Found(baseline_environment_)
                                    : run_.baseline);
    TS_ASSIGN_OR_RETURN(std::vector<Results> results,
                        RunCases(libraries, config_.jobs));
    if (baseline) {
      run_.baseline = baseline->Complete(std::move(results.back()));
      run_.baseline->program = sides_->baseline().program;
    }
    run_.results = std::move(results.front());
    run_.results.program = sides_->candidate().program;
    return absl::OkStatus();
  }

  absl::Status RunSides(FailureTriage& triage, sys::Progress& progress) {
    // Timing follows, which takes a third of a gate that has only a program's
    // cases.
    progress.HoldBack(config_.only ? 0.35 : 0.1);
    TS_RETURN_IF_ERROR(RunSidesOnce(triage, progress, /*is_repeat=*/false));
    // Only now are the default plans known.
    if (baseline_pool_ && !run_.results.program && !run_.is_shard &&
        MayPickAnyPlan(run_.baseline->cases, run_.results.cases) &&
        sides_->WidenToAllPlans())
      return RunSidesOnce(triage, progress, /*is_repeat=*/true);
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

  // Compares the results, and confirms and reduces the new failures.
  absl::Status FinishTriage(FailureTriage& triage, sys::Progress& progress) {
    run_.diffs = CompareResults(run_.results, run_.baseline_or_null(), issues_);
    TS_RETURN_IF_ERROR(CheckConclusive(run_));
    if (worker_->environment().gpu_is_exclusive) {
      worker_->RestartOnNextCall();
      if (baseline_worker_ != nullptr) baseline_worker_->RestartOnNextCall();
    }
    progress.HoldBack(0.5);
    return triage.Finish(run_, progress);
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
  std::optional<SideChoice> sides_;
  std::unique_ptr<worker::WorkerClient> worker_;
  std::optional<worker::WorkerPool> pool_;
  KnownIssues guard_;
  Environment baseline_environment_;
  // These four are used only if the baseline is a library.
  std::optional<worker::WorkerOptions> baseline_options_;
  std::unique_ptr<worker::WorkerClient> baseline_worker_;
  std::optional<worker::WorkerPool> baseline_pool_;
  KnownIssues baseline_guard_;
};

}  // namespace

Shard RunGate(GateConfig config) {
  Shard shard{config.shard, config.shards};
  shard.run.error = GateRunner(std::move(config), shard).Run();
  return shard;
}

}  // namespace tensorsift::gate
