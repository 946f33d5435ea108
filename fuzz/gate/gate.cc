// Takes a gate through its steps: gathering the cases, running the baseline and
// the candidate, confirming new failures, and timing.

#include "fuzz/gate/gate.h"

#include <iostream>
#include <memory>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/rules/live_issues.h"
#include "fuzz/gate/baseline_plans.h"
#include "fuzz/gate/confirmation.h"
#include "fuzz/gate/libraries.h"
#include "fuzz/gate/runner.h"
#include "fuzz/gate/timing_run.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/system/stored_file.h"
#include "fuzz/worker/frontends.h"
#include "oracle/random.h"

namespace tensorsift::gate {
namespace {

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
    run_.coverage.allows_unchecked = config_.allow_unchecked;
    run_.max_slowdown = config_.max_slowdown;
  }

  absl::Status Run() {
    TS_RETURN_IF_ERROR(setup::PrepareWorkers(config_));
    TS_ASSIGN_OR_RETURN(issues_, config_.LoadKnownIssues());
    TS_ASSIGN_OR_RETURN(const sys::Path baseline,
                        releases::ResolveCudnn(config_.baseline));
    const bool is_library = sys::IsFolder(baseline);
    if (!baseline.empty() && !is_library)
      TS_RETURN_IF_ERROR(LoadSavedBaseline());
    // The candidate gets the baseline's frontend, so that any difference is due
    // to cuDNN.
    if (is_library)
      worker::PreferFrontend(worker::FrontendFor(baseline),
                             config_.worker.frontend);
    if (run_.baseline)
      worker::PreferFrontend(
          worker::FrontendNamed(run_.baseline->environment.frontend),
          config_.worker.frontend);
    TS_ASSIGN_OR_RETURN(std::vector<CaseResult> cases, GatherCases());
    const std::vector<CaseResult> all =
        run_.is_shard ? cases : std::vector<CaseResult>();
    if (run_.is_shard)
      shard_.gate = KeepCasesOfShard(shard_.index, shard_.count, cases);

    TS_ASSIGN_OR_RETURN(const auto worker, setup::OpenWorker(config_));
    const Environment environment = worker->environment();
    if (environment.gpu.empty() && !config_.host_only)
      return absl::FailedPreconditionError(
          "there is no GPU, so no result would be checked; --host-only gates "
          "planning alone");
    if (run_.is_shard) shard_.library = FingerprintOf(environment);
    const KnownIssues guard = LiveIssuesOn(issues_, environment.platform());
    const CaseRunOptions options{config_.worker, IfGuarded(guard),
                                 config_.jobs};
    sys::Progress progress("gate");
    const sys::Progress::Stage stage =
        AddStage(progress, is_library ? "candidate" : "", cases, environment);
    if (is_library) {
      TS_RETURN_IF_ERROR(RunBaseline(baseline, environment, cases, progress));
    } else if (run_.baseline) {
      TS_RETURN_IF_ERROR(
          CheckComparable(run_.baseline->environment, environment));
      Announce("Baseline:  ", run_.baseline->environment, progress);
    }
    Announce("Candidate: ", environment, progress);
    TS_ASSIGN_OR_RETURN(run_.results, RunCases(*worker, options, cases, stage));
    HashKnownIssues();
    TS_RETURN_IF_ERROR(Compare(
        {options, *worker, baseline_worker_.get(), IfGuarded(baseline_guard_)},
        progress));
    if (run_.is_shard && run_.baseline && !is_library)
      KeepBaselineOfShard(shard_, all, *run_.baseline);
    return absl::OkStatus();
  }

 private:
  const KnownIssues* IfGuarded(const KnownIssues& guard) const {
    return config_.guarded ? &guard : nullptr;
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
      run_.coverage.Add(file.parent_path(), record, cases);
    }
    if (!config_.only) {
      TS_ASSIGN_OR_RETURN(const std::vector<CaseResult> suite, ChooseSuite());
      cases.insert(cases.end(), suite.begin(), suite.end());
    }
    SetPlanChoice(config_.plans, cases);
    if (run_.baseline)
      TS_RETURN_IF_ERROR(NarrowBaseline(cases, *run_.baseline));
    return cases;
  }

  // Runs the cases on the cuDNN in `folder`, and keeps its worker open.
  absl::Status RunBaseline(const sys::Path& folder,
                           const Environment& candidate,
                           const std::vector<CaseResult>& cases,
                           sys::Progress& progress) {
    const sys::Progress::Stage stage =
        AddStage(progress, "baseline", cases, candidate);
    CaseRunOptions options{config_.worker, IfGuarded(baseline_guard_),
                           config_.jobs};
    options.worker.cudnn = folder;
    TS_ASSIGN_OR_RETURN(baseline_worker_,
                        worker::WorkerClient::Open(options.worker));
    Environment environment = baseline_worker_->environment();
    TS_RETURN_IF_ERROR(CheckComparable(environment, candidate));
    if (IsSameLibrary(environment, candidate)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the baseline and the candidate are the same library: cuDNN ",
          candidate.cudnn, " in ", candidate.cudnn_path));
    }
    if (run_.is_shard) shard_.against = FingerprintOf(environment);
    Announce("Baseline:  ", environment, progress);
    // The baseline has the candidate's MLIR, which its worker has yet to start.
    environment.mlir = candidate.mlir;
    baseline_guard_ = LiveIssuesOn(issues_, environment.platform());
    TS_ASSIGN_OR_RETURN(run_.baseline,
                        RunCases(*baseline_worker_, options, cases, stage));
    return absl::OkStatus();
  }

  // Completes Shard::against, which so far identifies only the baseline.
  void HashKnownIssues() {
    for (const KnownIssue& issue : issues_)
      absl::StrAppend(&shard_.against, " ", issue.id);
    for (const sys::Path& file : config_.known_issue_files)
      absl::StrAppend(&shard_.against, sys::ReadFile(file).value_or(""));
    if (config_.guarded) absl::StrAppend(&shard_.against, " guarded");
    shard_.against = absl::StrCat(oracle::StableHash(shard_.against));
  }

  // Compares the results, confirms the new failures, and times the plans.
  absl::Status Compare(const GateWorkers& workers, sys::Progress& progress) {
    Results* baseline = run_.baseline ? &*run_.baseline : nullptr;
    run_.diffs = CompareResults(run_.results, baseline, issues_);
    TS_RETURN_IF_ERROR(CheckConclusive(run_));
    TS_RETURN_IF_ERROR(ConfirmNewFailures(workers, run_.diffs, run_.results,
                                          baseline, progress));
    run_.diffs = CompareResults(run_.results, baseline, issues_);
    if (baseline == nullptr && !config_.always_time) return absl::OkStatus();
    return TimeCases(workers, run_.max_slowdown, run_.results, baseline,
                     progress);
  }

  GateConfig config_;
  Shard& shard_;
  GateRun& run_ = shard_.run;
  KnownIssues issues_;
  // These two are set only if the baseline is a library.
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
