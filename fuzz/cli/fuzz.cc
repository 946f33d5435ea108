// `tensorsift fuzz`: sets up a campaign from the options, shows its progress,
// and prints its summary.

#include <unistd.h>

#include <csignal>
#include <iostream>
#include <optional>

#include <absl/strings/str_join.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/rules/live_issues.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/fleet.h"
#include "fuzz/campaign/new_engines.h"
#include "fuzz/campaign/summary.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/shared_output.h"
#include "fuzz/gate/libraries.h"
#include "fuzz/generate/around.h"
#include "fuzz/import/case_name.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/frontends.h"
#include "fuzz/worker/library_folder.h"

namespace tensorsift::cli {

namespace {

volatile std::sig_atomic_t stop_requested =
    0;  // NOLINT(*-non-const-global-variables)

// Makes SIGINT and SIGTERM ask the campaign to stop. A second Ctrl-C ends the
// process at once, which loses nothing that is already stored.
void CatchStopSignals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = 1; };
  action.sa_flags = SA_RESTART;
  // The handler of SIGTERM stays in place, because programs such as `timeout`
  // send that signal twice.
  sigaction(SIGTERM, &action, nullptr);
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
}

// Shows the campaign's status. On a terminal it rewrites one line, and
// elsewhere it prints lines at growing intervals.
class StatusPrinter {
 public:
  StatusPrinter(const store::CampaignStore& store, absl::Duration time)
      : store_(store), time_(time) {}

  void Tick() {
    const absl::Duration elapsed = sys::MonotonicNow() - start_;
    if (live_) {
      std::cerr << "\r" << campaign::StatusLine(store_, elapsed, time_)
                << "\033[K" << std::flush;
    } else if (elapsed >= next_line_) {
      next_line_ = elapsed +
                   std::clamp(elapsed / 4, absl::Seconds(10), absl::Minutes(5));
      std::cerr << campaign::StatusLine(store_, elapsed, time_) << "\n";
    }
  }

  void Clear() const {
    if (live_) std::cerr << "\r\033[K";
  }

 private:
  const store::CampaignStore& store_;
  const absl::Duration time_;
  const absl::Time start_ = sys::MonotonicNow();
  const bool live_ = isatty(STDERR_FILENO) != 0;
  absl::Duration next_line_ = absl::Seconds(2);
};

// Returns the cases of --around that can be mutated, and warns about the
// others.
absl::StatusOr<std::vector<sys::Path>> FindOriginals(
    const std::vector<sys::Path>& paths, Account& account) {
  std::vector<sys::Path> usable;
  const std::vector<gate::CaseResult> cases = LoadCases(paths, account);
  for (const gate::CaseResult& entry : cases) {
    const std::string& file = entry.name;
    const Case& original = entry.test_case;
    // A program's own values must not reach a finding. A capture has the same
    // graph with generated data too.
    if (!original.data.values_file.empty()) {
      const auto is_generated_twin = [&](const gate::CaseResult& other) {
        return other.test_case.data.values_file.empty() &&
               importer::DescribeGraph(other.test_case.graph) ==
                   importer::DescribeGraph(original.graph);
      };
      if (std::ranges::any_of(cases, is_generated_twin)) {
        account.Delegated(file);
      } else {
        account.NotChecked(file,
                           "it has a values file, and no case with its graph "
                           "and generated data was given");
      }
      continue;
    }
    generate::Rng rng(1);
    const MaybeViolation violation = FindViolation(original.graph);
    if (!violation && generate::ShrinkToFit(rng, original)) {
      usable.emplace_back(file);
      account.Delegated(file);
      continue;
    }
    const std::string why =
        violation ? violation->ToString() : "it cannot be made small enough";
    sys::PrintWarning(
        sys::Printable(absl::StrCat(file, " is left out: ", why)));
    // An invalid graph counts as checked, because the validator has judged it
    // and it has no mutations to run.
    if (violation) {
      account.Delegated(file);
    } else {
      account.NotChecked(file, why);
    }
  }
  if (account.has_bad_input() || (usable.empty() && !paths.empty()))
    return absl::InvalidArgumentError("--around needs valid cases to mutate");
  return usable;
}

absl::StatusOr<campaign::CampaignOptions> OptionsOf(
    const FuzzArguments& arguments, Account& account) {
  campaign::CampaignOptions options = arguments.campaign;
  TS_ASSIGN_OR_RETURN(options.around, FindOriginals(arguments.around, account));
  options.worker = arguments.worker;
  options.guarded = arguments.guarded;
  options.known_issue_files = arguments.known_issue_files;
  // A guarded campaign gets the built-in issues even with --from-scratch,
  // because the guard would otherwise keep nothing from cuDNN.
  TS_ASSIGN_OR_RETURN(
      options.known_issues,
      arguments.LoadKnownIssues(options.guarded || !options.from_scratch));
  return options;
}

// Opens a worker as the jobs will, so that the user sees the warning if kernels
// cannot be counted.
absl::StatusOr<Environment> FindEnvironment(setup::RunConfig arguments) {
  arguments.worker.name_kernels = true;
  TS_ASSIGN_OR_RETURN(const auto worker, setup::OpenWorker(arguments));
  if (worker->environment().gpu_is_exclusive)
    return absl::FailedPreconditionError(
        "the GPU is in exclusive-process mode, which admits one worker at a "
        "time, and a campaign runs its triage beside its jobs. Use a GPU in "
        "the default mode, or run the gate");
  return worker->environment();
}

// Returns the options of a worker on the baseline's cuDNN. It gets the
// campaign's frontend, so that any difference is due to cuDNN.
absl::StatusOr<worker::WorkerOptions> BaselineWorkerOf(
    const sys::Path& library, worker::WorkerOptions options,
    const Environment& campaign) {
  worker::PreferFrontend(worker::FrontendNamed(campaign.frontend),
                         options.frontend);
  options.cudnn = library;
  TS_ASSIGN_OR_RETURN(const auto worker, worker::WorkerClient::Open(options));
  TS_RETURN_IF_ERROR(gate::CheckComparable(worker->environment(), campaign));
  if (gate::IsSameLibrary(worker->environment(), campaign))
    return absl::InvalidArgumentError(
        "--baseline is the cuDNN that is being fuzzed");
  std::cerr << "Baseline: " << setup::Describe(worker->environment()) << "\n";
  return options;
}

void Announce(const campaign::CampaignOptions& options,
              const store::CampaignStore& store) {
  std::cerr << setup::Describe(store.environment()) << "\n"
            << (store.tally().cases > 0 ? "Resuming " : "Fuzzing into ")
            << store.folder().string() << " for " << options.time
            << " with --jobs " << options.jobs << " --seed " << options.seed
            << "\n";
  if (store.environment().gpu.empty())
    std::cerr << "Running the host targets, which plan graphs and execute no "
                 "kernel\n";
  if (!campaign::HasSanitizedTargets())
    std::cerr << "The frontend is not run under ASan and UBSan, as those "
                 "targets are not built; scripts/build adds them\n";
}

}  // namespace

absl::Status FuzzCommand(const FuzzArguments& arguments, Account& account) {
  if (sys::IsSameFile(arguments.out, arguments.baseline))
    return absl::InvalidArgumentError(
        "--out and --baseline are the same folder, and a campaign cannot be "
        "its own baseline");
  TS_ASSIGN_OR_RETURN(campaign::CampaignOptions options,
                      OptionsOf(arguments, account));
  std::optional<store::CampaignStore> baseline;
  // An empty folder is a baseline without findings.
  const store::Catalog nothing;
  TS_ASSIGN_OR_RETURN(const sys::Path library,
                      releases::ResolveCudnn(arguments.baseline));
  const bool is_library =
      !library.empty() && worker::LibraryFolder(library).ok();
  if (const auto entries = sys::ListFolder(arguments.baseline);
      entries.ok() && entries->empty()) {
    options.baseline = &nothing;
  } else if (!arguments.baseline.empty() && !is_library) {
    TS_ASSIGN_OR_RETURN(baseline, ReadCampaign(arguments.baseline));
    options.baseline = &baseline->catalog();
  }

  TS_ASSIGN_OR_RETURN(const Environment environment,
                      FindEnvironment(arguments));
  if (is_library) {
    TS_ASSIGN_OR_RETURN(options.baseline_library,
                        BaselineWorkerOf(library, options.worker, environment));
    TS_ASSIGN_OR_RETURN(options.new_engines, campaign::FindNewEngines(options));
    if (!options.new_engines.empty())
      std::cerr << "The baseline lacks these engines, which get more time: "
                << absl::StrJoin(options.new_engines, ", ") << "\n";
  }
  options.recognized_issues =
      IssuesToRecognizeOn(options.known_issues, environment.platform());
  options.known_issues =
      LiveIssuesOn(options.known_issues, environment.platform());
  TS_ASSIGN_OR_RETURN(store::CampaignStore store,
                      store::CampaignStore::Open(arguments.out, environment));
  sys::PrintWarnings(store.warnings());
  if (baseline) {
    for (const store::Mark& mark : baseline->catalog().MarksToCarry())
      TS_RETURN_IF_ERROR(store.AddMark(mark));
  }
  if (arguments.total)
    options.time = std::max(
        options.time - absl::Trunc(absl::Seconds(store.tally().seconds +
                                                 store.tally().triage_seconds),
                                   absl::Seconds(1)),
        absl::ZeroDuration());
  Announce(options, store);

  CatchStopSignals();
  StatusPrinter progress(store, options.time);
  const campaign::CampaignEnd end = campaign::RunCampaign(
      options, store,
      {.on_tick = [&] { progress.Tick(); },
       .on_new_cause =
           [&](const triage::Finding& finding) {
             progress.Clear();
             std::cerr << "new: " << sys::Printable(finding.signature())
                       << "\n";
           },
       .should_stop = [] { return stop_requested != 0; }});
  progress.Clear();

  ReportCampaign(store, end, options, arguments.json, account);
  if (end.interrupted)
    account.NotChecked(arguments.out,
                       "the campaign was stopped before its time was up");
  if (end.harness_errors > 0)
    account.Report(absl::InternalError(
        absl::StrCat(end.harness_errors, " cases ended in a harness error")));
  return end.status;
}

}  // namespace tensorsift::cli
