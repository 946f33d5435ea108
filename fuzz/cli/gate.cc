
#include <cstdio>
#include <iostream>
#include <iterator>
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
  Gate(const GateArguments& arguments, Account& account)
      : arguments_(arguments), engine_(arguments.engine), account_(account) {
    if (arguments.host_only) engine_.worker.variables[kVisibleDevices] = "";
    run_.is_shard = arguments.shards > 0;
    run_.coverage.allows_unchecked = arguments.allow_unchecked;
    if (arguments.max_slowdown)
      run_.max_slowdown = *arguments.max_slowdown / 100;
  }

  void Run() {
    run_.error = Execute();
    // A bad file must not leave a CI page green either.
    if (account_.has_bad_input())
      run_.error.Update(absl::InvalidArgumentError(
          "some of the cases given could not be read"));
    const Decision decision = Decide(run_);
    account_.Report(WriteGateReports(
        run_, decision,
        {arguments_.junit, arguments_.markdown, arguments_.html}));
    // Half a result would pass for a baseline, and hide what it lacks.
    if (!arguments_.save.empty() && run_.error.ok())
      account_.Report(Save(decision));
    if (!arguments_.keep.empty()) account_.Report(KeepFailingCases());
    PrintGate(run_, decision, engine_.json);
    SettleGate(run_, decision, account_);
  }

 private:
  bool SavesOverBaseline() const {
    return IsSameFile(arguments_.baseline, arguments_.save);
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
    if (run_.is_shard && SavesOverBaseline())
      return absl::InvalidArgumentError(
          "a shard cannot be saved over its baseline");
    return absl::OkStatus();
  }

  absl::Status Execute() {
    TS_RETURN_IF_ERROR(CheckArguments());
    TS_RETURN_IF_ERROR(PrepareWorker(engine_.worker, engine_.gpus));
    TS_ASSIGN_OR_RETURN(const KnownIssues issues, engine_.LoadKnownIssues());
    TS_ASSIGN_OR_RETURN(const Path baseline, ResolveCudnn(arguments_.baseline));
    const bool is_library = IsFolder(baseline);
    if (!baseline.empty() && !is_library)
      TS_RETURN_IF_ERROR(LoadSavedBaseline());
    // With two frontends, a change would not be cuDNN's.
    if (is_library) PreferFrontend(FrontendFor(baseline));
    if (run_.baseline)
      PreferFrontend(FrontendNamed(run_.baseline->environment.frontend));
    TS_ASSIGN_OR_RETURN(std::vector<CaseResult> cases, GatherCases());
    SetPlans(FromName<GatePlans>(arguments_.plans), cases);
    if (run_.baseline)
      TS_RETURN_IF_ERROR(NarrowBaseline(cases, *run_.baseline));
    const std::vector<CaseResult> all =
        run_.is_shard ? cases : std::vector<CaseResult>();
    if (run_.is_shard) {
      shard_.gate = KeepShard(shard_.index, shard_.count, cases);
      for (const CaseResult& entry : all) account_.Delegated(entry.name);
    }
    for (const CaseResult& entry : cases) account_.Expect(entry.name);

    TS_ASSIGN_OR_RETURN(const auto worker, OpenWorker(engine_));
    const Environment environment = worker->environment();
    if (environment.gpu.empty() && !arguments_.host_only)
      return absl::FailedPreconditionError(
          "there is no GPU, so no result would be checked; --host-only gates "
          "planning alone");
    if (run_.is_shard) shard_.library = FingerprintOf(environment);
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
    for (const Path& file : engine_.known_issue_files)
      absl::StrAppend(&shard_.against, ReadFile(file).value_or(""));
    if (engine_.guarded) absl::StrAppend(&shard_.against, " guarded");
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
    if (run_.is_shard) shard_.against = FingerprintOf(worker->environment());
    Announce("Baseline:  ", worker->environment(), progress);
    TS_ASSIGN_OR_RETURN(run_.baseline,
                        RunCases(*worker, options, cases, stage));
    return worker;
  }

  // Reads the user's own cases, and what capture.json says of them.
  absl::StatusOr<std::vector<CaseResult>> LoadOwnCases() {
    const GivenFiles files = FindCases(arguments_.cases, account_);
    std::vector<CaseResult> cases;
    for (auto& [file, test_case] : LoadCases(files, account_))
      cases.push_back({file.string(), Origin::kUser, std::move(test_case)});
    for (const Path& file : files.capture_records) {
      const absl::StatusOr<std::string> text = ReadFile(file);
      const absl::StatusOr<CaptureRecord> record =
          text.ok() ? ParseCaptureRecord(*text) : text.status();
      if (!record.ok())
        return absl::InvalidArgumentError(absl::StrCat(
            file.string(),
            " is not the record of a capture: ", record.status().message()));
      run_.coverage.Add(file.parent_path(), *record, cases);
    }
    return cases;
  }

  // A saved baseline brings its own suite, which a later release may not
  // generate.
  absl::StatusOr<std::vector<CaseResult>> ChooseSuite() const {
    constexpr int64_t kDefaultSuite = 2000;
    if (!run_.baseline)
      return MakeSuite(arguments_.suite.value_or(kDefaultSuite));
    std::vector<CaseResult> suite;
    std::ranges::copy_if(run_.baseline->cases, std::back_inserter(suite),
                         [](const CaseResult& result) {
                           return result.origin == Origin::kSuite;
                         });
    if (std::ssize(suite) < arguments_.suite.value_or(1))
      return absl::FailedPreconditionError(absl::StrCat(
          "the baseline was saved with a suite of ", suite.size(),
          " cases, and this gate needs more. Save it again, or give ",
          suite.empty() ? "--only or " : "", "--suite ", suite.size()));
    suite.resize(arguments_.suite.value_or(std::ssize(suite)));
    return suite;
  }

  absl::StatusOr<std::vector<CaseResult>> GatherCases() {
    TS_ASSIGN_OR_RETURN(std::vector<CaseResult> cases, LoadOwnCases());
    if (arguments_.only) return cases;
    const std::vector<Path> corpus = {InstallationFolder() /
                                      "share/tensorsift/corpus"};
    for (auto& [file, test_case] : LoadCases(corpus, account_)) {
      // It goes by a name that is the same in every installation.
      account_.Delegated(file);
      cases.push_back({"corpus/" + file.filename().string(), Origin::kCorpus,
                       std::move(test_case)});
    }
    TS_ASSIGN_OR_RETURN(const std::vector<CaseResult> suite, ChooseSuite());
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
  Account& account_;
  GateRun run_;
  Shard shard_{arguments_.shard, arguments_.shards};
};

}  // namespace

absl::Status GateCommand(const GateArguments& arguments, Account& account) {
  KeepFreedMemory();
  account.Report(RetireEarlierResults(arguments));
  Gate(arguments, account).Run();
  return absl::OkStatus();
}

absl::Status RetireEarlierResults(const GateArguments& arguments) {
  const auto is_earlier_result = [&](const Path& file) {
    return Exists(file) && !IsStream(file) && !IsFolder(file) &&
           !IsSameFile(file, arguments.baseline);
  };
  const auto if_earlier = [&](const Path& file) {
    return is_earlier_result(file) ? file : Path();
  };
  const GateRun unfinished{.error =
                               absl::CancelledError("the gate did not finish")};
  absl::Status status = WriteGateReports(
      unfinished, Decide(unfinished),
      {if_earlier(arguments.junit), if_earlier(arguments.markdown),
       if_earlier(arguments.html)});
  // It may be the only copy of a baseline, so it is kept under another name.
  if (const Path saved = FollowLinks(arguments.save);
      is_earlier_result(arguments.save) &&
      rename(saved.c_str(), (saved.string() + ".previous").c_str()) != 0)
    status.Update(SystemError("rename", saved));
  return status;
}

}  // namespace tensorsift
