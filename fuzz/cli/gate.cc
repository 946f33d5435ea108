#include <cmath>
#include <iostream>
#include <memory>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/gate_summary.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/gate/baseline_plans.h"
#include "fuzz/gate/confirmation.h"
#include "fuzz/gate/libraries.h"
#include "fuzz/gate/runner.h"
#include "fuzz/gate/shards.h"
#include "fuzz/gate/timing_run.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/report/gate_reports.h"
#include "fuzz/system/heap.h"
#include "fuzz/worker/frontends.h"
#include "oracle/random.h"

namespace tensorsift {

namespace {

void Announce(const char* role, const Environment& environment,
              Progress& progress) {
  const auto pause = progress.Pause();
  std::cerr << role << Describe(environment) << "\n";
}

class Gate {
 public:
  explicit Gate(const GateArguments& arguments)
      : arguments_(arguments), engine_(arguments.engine) {
    if (arguments.host_only) engine_.worker.variables[kVisibleDevices] = "";
    run_.is_shard = arguments.shards > 0;
    if (arguments.max_slowdown)
      run_.max_slowdown = *arguments.max_slowdown / 100;
  }

  ExitCode Run() {
    run_.error = Execute();
    const bool is_whole = run_.error.ok();
    // A bad file must not leave a CI page green either.
    if (exit_code_ == ExitCode::kBadInput)
      run_.error.Update(absl::InvalidArgumentError(
          "some of the cases given could not be read"));
    const Decision decision = Decide(run_);
    PrintGate(run_, decision, engine_.json);
    exit_code_ = Worse(exit_code_, ExitCodeOf(run_, decision));
    Note(WriteGateReports(
        run_, decision,
        {arguments_.junit, arguments_.markdown, arguments_.html}));
    // Half a result would pass for a baseline, and hide what it lacks.
    if (!arguments_.save.empty() &&
        (run_.is_shard ? run_.error.ok() : is_whole))
      Note(Save(decision));
    if (!arguments_.keep.empty()) Note(KeepFailingCases());
    return exit_code_;
  }

 private:
  void Note(const absl::Status& status) {
    if (!status.ok()) exit_code_ = Worse(exit_code_, Fail(status));
  }

  bool SavesOverBaseline() const {
    std::error_code ignored;
    return std::filesystem::equivalent(arguments_.baseline, arguments_.save,
                                       ignored);
  }

  absl::Status Save(const Decision& decision) {
    if (run_.is_shard) {
      shard_.run = run_;
      return WriteFile(arguments_.save, FormatShard(shard_));
    }
    Path file = arguments_.save;
    if (decision.colour != Colour::kGreen && SavesOverBaseline()) {
      file += ".rejected";
      std::cerr << "tensorsift: the baseline is kept, as this run is not "
                   "green. To accept the run, move "
                << Printable(file.string()) << " over it\n";
    }
    return WriteFile(file, FormatResults(run_.results));
  }

  absl::Status CheckArguments() const {
    if (arguments_.only && arguments_.cases.empty())
      return absl::InvalidArgumentError(
          "--only runs just the cases given, and none is");
    if (std::isnan(run_.max_slowdown.value_or(0)))
      return absl::InvalidArgumentError("--max-slowdown is not a number");
    if (run_.is_shard && SavesOverBaseline())
      return absl::InvalidArgumentError(
          "a shard cannot be saved over its baseline");
    return absl::OkStatus();
  }

  absl::Status Execute() {
    TS_RETURN_IF_ERROR(CheckArguments());
    TS_ASSIGN_OR_RETURN(const KnownIssues issues, engine_.LoadKnownIssues());
    TS_ASSIGN_OR_RETURN(const Path baseline, ResolveCudnn(arguments_.baseline));
    const bool is_library = IsFolder(baseline);
    if (!baseline.empty() && !is_library)
      TS_RETURN_IF_ERROR(LoadSavedBaseline());
    // With two frontends, a change would not be cuDNN's.
    if (is_library) PreferFrontend(FrontendFor(baseline));
    if (run_.baseline)
      PreferFrontend(FrontendNamed(run_.baseline->environment.frontend));
    std::vector<CaseResult> cases = GatherCases();
    SetPlans(FromName<GatePlans>(arguments_.plans), cases);
    if (run_.baseline)
      TS_RETURN_IF_ERROR(NarrowBaseline(cases, *run_.baseline));
    const std::vector<CaseResult> all =
        run_.is_shard ? cases : std::vector<CaseResult>();
    if (run_.is_shard)
      shard_.gate = KeepShard(shard_.index, shard_.count, cases);

    TS_ASSIGN_OR_RETURN(const auto worker, OpenWorker(engine_));
    const Environment environment = worker->environment();
    if (environment.gpu.empty() && !arguments_.host_only)
      return absl::FailedPreconditionError(
          "there is no GPU, so no result would be checked; --host-only gates "
          "planning alone");
    const GateOptions options{
        engine_.worker, engine_.guarded ? &issues : nullptr, arguments_.jobs};
    Progress progress("gate");
    const Progress::Stage stage =
        AddStage(progress, is_library ? "candidate" : "", cases, environment);
    std::unique_ptr<WorkerClient> partner;
    if (is_library) {
      TS_ASSIGN_OR_RETURN(partner, RunBaseline(baseline, options, environment,
                                               cases, progress));
    } else if (run_.baseline) {
      TS_RETURN_IF_ERROR(
          CheckComparable(run_.baseline->environment, environment));
      Announce("Baseline:  ", run_.baseline->environment, progress);
    }
    Announce("Candidate: ", environment, progress);
    TS_ASSIGN_OR_RETURN(run_.results, RunCases(*worker, options, cases, stage));
    TS_RETURN_IF_ERROR(
        Compare({options, *worker, partner.get()}, issues, progress));
    if (run_.is_shard && run_.baseline && !is_library)
      KeepBaselineOfShard(shard_, all, *run_.baseline);
    return absl::OkStatus();
  }

  absl::Status Compare(const Libraries& libraries, const KnownIssues& issues,
                       Progress& progress) {
    Results* baseline = run_.baseline ? &*run_.baseline : nullptr;
    for (const KnownIssue& issue : issues)
      absl::StrAppend(&shard_.against, " ", issue.id);
    shard_.against = absl::StrCat(StableHash(shard_.against));
    run_.diffs = CompareResults(run_.results, baseline, issues);
    TS_RETURN_IF_ERROR(CheckConclusive(run_));
    TS_RETURN_IF_ERROR(ConfirmNewFailures(libraries, run_.diffs, run_.results,
                                          baseline, progress));
    run_.diffs = CompareResults(run_.results, baseline, issues);
    if (baseline == nullptr && arguments_.save.empty()) return absl::OkStatus();
    return TimeCases(libraries, run_.max_slowdown, run_.results, baseline,
                     progress);
  }

  absl::Status LoadSavedBaseline() {
    const absl::StatusOr<std::string> text = ReadFile(arguments_.baseline);
    if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
    absl::StatusOr<Results> saved = ParseResults(*text);
    if (!saved.ok() && ParseShard(*text).ok())
      saved = absl::InvalidArgumentError(
          "it is one shard; merge makes a baseline of them all");
    if (!saved.ok())
      return absl::InvalidArgumentError(absl::StrCat(
          arguments_.baseline.string(),
          " is not a saved gate result: ", saved.status().message()));
    run_.baseline = *std::move(saved);
    shard_.against = absl::StrCat(StableHash(FormatResults(*run_.baseline)));
    return absl::OkStatus();
  }

  // Gives a worker of that library.
  absl::StatusOr<std::unique_ptr<WorkerClient>> RunBaseline(
      const Path& folder, GateOptions options, const Environment& candidate,
      const std::vector<CaseResult>& cases, Progress& progress) {
    const Progress::Stage stage =
        AddStage(progress, "baseline", cases, candidate);
    options.worker.cudnn = folder;
    TS_ASSIGN_OR_RETURN(auto worker, WorkerClient::Open(options.worker));
    TS_RETURN_IF_ERROR(CheckComparable(worker->environment(), candidate));
    if (IsSameLibrary(worker->environment(), candidate)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the baseline and the candidate are the same library: cuDNN ",
          candidate.cudnn, " in ", candidate.cudnn_path));
    }
    shard_.against = FingerprintOf(worker->environment());
    Announce("Baseline:  ", worker->environment(), progress);
    TS_ASSIGN_OR_RETURN(run_.baseline,
                        RunCases(*worker, options, cases, stage));
    return worker;
  }

  void AddFiles(const std::vector<Path>& paths, Origin origin,
                std::vector<CaseResult>& cases) {
    for (auto& [file, test_case] : LoadCases(paths, exit_code_))
      cases.push_back({origin == Origin::kCorpus
                           ? "corpus/" + file.filename().string()
                           : file.string(),
                       origin, std::move(test_case)});
  }

  std::vector<CaseResult> GatherCases() {
    constexpr int64_t kDefaultSuite = 2000;
    std::vector<CaseResult> cases;
    AddFiles(arguments_.cases, Origin::kUser, cases);
    if (arguments_.only) return cases;
    AddFiles({InstallationFolder() / "share/tensorsift/corpus"},
             Origin::kCorpus, cases);
    std::vector<CaseResult> suite =
        run_.baseline ? run_.baseline->cases
                      : MakeSuite(arguments_.suite.value_or(kDefaultSuite));
    // A saved baseline brings its own suite, which a later release may not
    // generate.
    std::erase_if(suite, [](const CaseResult& result) {
      return result.origin != Origin::kSuite;
    });
    if (arguments_.suite > std::ssize(suite))
      std::cerr << "tensorsift: warning: the baseline has a suite of "
                << suite.size() << " cases, so only those are run\n";
    suite.resize(
        std::min(std::ssize(suite), arguments_.suite.value_or(INT64_MAX)));
    cases.insert(cases.end(), suite.begin(), suite.end());
    return cases;
  }

  absl::Status KeepFailingCases() const {
    for (const CaseDiff& diff : run_.diffs) {
      const CaseResult& result = run_.results.cases[diff.index];
      if (diff.change > Change::kFlaky || result.origin != Origin::kSuite)
        continue;
      TS_RETURN_IF_ERROR(MakeFolder(arguments_.keep));
      TS_RETURN_IF_ERROR(
          WriteFile(arguments_.keep / Path(result.name + ".json").filename(),
                    FormatCase(result.test_case)));
    }
    return absl::OkStatus();
  }

  const GateArguments& arguments_;
  EngineArguments engine_;
  ExitCode exit_code_ = ExitCode::kClean;
  GateRun run_;
  Shard shard_{arguments_.shard, arguments_.shards};
};

}  // namespace

CommandResult GateCommand(const GateArguments& arguments) {
  KeepFreedMemory();
  return Gate(arguments).Run();
}

}  // namespace tensorsift
