#include <unistd.h>

#include <csignal>
#include <iostream>
#include <optional>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/rules/live_issues.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/fleet.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/summary.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/generate/around.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

namespace {

volatile std::sig_atomic_t stop_requested =
    0;  // NOLINT(*-non-const-global-variables)

// A second Ctrl-C ends the process at once, which loses nothing that is stored.
void CatchStopSignals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = 1; };
  action.sa_flags = SA_RESTART;
  // Programs such as `timeout` send this one twice.
  sigaction(SIGTERM, &action, nullptr);
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
}

// Rewrites one line on a terminal, and prints ever rarer lines elsewhere.
class StatusPrinter {
 public:
  StatusPrinter(const Store& store, absl::Duration time)
      : store_(store), time_(time) {}

  void Tick() {
    const absl::Duration elapsed = MonotonicNow() - start_;
    if (live_) {
      std::cerr << "\r" << StatusLine(store_, elapsed, time_) << "\033[K"
                << std::flush;
    } else if (elapsed >= next_line_) {
      next_line_ = elapsed +
                   std::clamp(elapsed / 4, absl::Seconds(10), absl::Minutes(5));
      std::cerr << StatusLine(store_, elapsed, time_) << "\n";
    }
  }

  void Clear() const {
    if (live_) std::cerr << "\r\033[K";
  }

 private:
  const Store& store_;
  const absl::Duration time_;
  const absl::Time start_ = MonotonicNow();
  const bool live_ = isatty(STDERR_FILENO) != 0;
  absl::Duration next_line_ = absl::Seconds(2);
};

// The cases that can be mutated. The others are listed.
absl::StatusOr<std::vector<Path>> FindOriginals(const std::vector<Path>& paths,
                                                Account& account) {
  std::vector<Path> usable;
  for (const auto& [file, original] : LoadCases(paths, account)) {
    Rng rng(1);
    const MaybeViolation violation = Validate(original.graph);
    if (!violation && ShrinkToFit(rng, original)) {
      usable.push_back(file);
      account.Delegated(file);
      continue;
    }
    const std::string why =
        violation ? violation->ToString() : "it cannot be made small enough";
    std::cerr << "tensorsift: warning: "
              << Printable(absl::StrCat(file.string(), " is left out: ", why))
              << "\n";
    // The validator has answered for an invalid graph, which has no neighbours
    // to run.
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

absl::StatusOr<CampaignOptions> OptionsOf(const FuzzArguments& arguments,
                                          Account& account) {
  CampaignOptions options = arguments.campaign;
  TS_ASSIGN_OR_RETURN(options.around, FindOriginals(arguments.around, account));
  options.worker = arguments.engine.worker;
  options.guarded = arguments.engine.guarded;
  options.known_issue_files = arguments.engine.known_issue_files;
  // A guard without its issues would promise nothing.
  TS_ASSIGN_OR_RETURN(options.known_issues,
                      arguments.engine.LoadKnownIssues(options.guarded ||
                                                       !options.from_scratch));
  return options;
}

// Opens a worker as the jobs will, so that the user hears if they count no
// kernels.
absl::StatusOr<Environment> FindEnvironment(EngineArguments arguments) {
  arguments.worker.name_kernels = true;
  TS_ASSIGN_OR_RETURN(const auto worker, OpenWorker(arguments));
  if (worker->environment().gpu_is_exclusive)
    return absl::FailedPreconditionError(
        "the GPU is in exclusive-process mode, which admits one worker at a "
        "time, and a campaign runs its triage beside its jobs. Use a GPU in "
        "the default mode, or run the gate");
  return worker->environment();
}

void Announce(const CampaignOptions& options, const Store& store) {
  std::cerr << Describe(store.environment()) << "\n"
            << (store.tally().cases > 0 ? "Resuming " : "Fuzzing into ")
            << store.folder().string() << " for " << options.time
            << " with --jobs " << options.jobs << " --seed " << options.seed
            << "\n";
  if (store.environment().gpu.empty())
    std::cerr << "Running the host targets, which plan graphs and execute no "
                 "kernel\n";
  if (!HasSanitizedTargets())
    std::cerr << "The frontend is not run under ASan and UBSan, as those "
                 "targets are not built; scripts/build adds them\n";
}

}  // namespace

absl::Status FuzzCommand(const FuzzArguments& arguments, Account& account) {
  if (IsSameFile(arguments.out, arguments.baseline))
    return absl::InvalidArgumentError(
        "--out and --baseline are the same folder, and a campaign cannot be "
        "its own baseline");
  TS_ASSIGN_OR_RETURN(CampaignOptions options, OptionsOf(arguments, account));
  std::optional<Store> baseline;
  // An empty folder is a baseline that accepts nothing.
  const Catalog nothing;
  if (const auto entries = ListFolder(arguments.baseline);
      entries.ok() && entries->empty()) {
    options.baseline = &nothing;
  } else if (!arguments.baseline.empty()) {
    TS_ASSIGN_OR_RETURN(baseline, ReadCampaign(arguments.baseline));
    options.baseline = &baseline->catalog();
  }

  TS_ASSIGN_OR_RETURN(const Environment environment,
                      FindEnvironment(arguments.engine));
  options.known_issues = IssuesOn(options.known_issues, environment.platform());
  TS_ASSIGN_OR_RETURN(Store store, Store::Open(arguments.out, environment));
  PrintWarnings(store);
  if (baseline) {
    for (const Mark& mark : baseline->catalog().MarksToCarry())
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
  const CampaignEnd end = RunCampaign(
      options, store,
      {.on_tick = [&] { progress.Tick(); },
       .on_new_cause =
           [&](const Finding& finding) {
             progress.Clear();
             std::cerr << "new: " << Printable(finding.signature()) << "\n";
           },
       .should_stop = [] { return stop_requested != 0; }});
  progress.Clear();

  const std::vector<Cause> causes = store.catalog().Causes();
  (arguments.engine.json ? std::cerr : std::cout)
      << Summary(store, causes, end, arguments.engine) << std::flush;
  if (arguments.engine.json)
    std::cout << JsonLine(SummaryJson(store, causes, end));
  SettleCauses(store, causes, account);
  if (end.interrupted)
    account.NotChecked(arguments.out,
                       "the campaign was stopped before its time was up");
  if (end.harness_errors > 0)
    account.Report(absl::InternalError(
        absl::StrCat(end.harness_errors, " cases ended in a harness error")));
  return end.status;
}

}  // namespace tensorsift
