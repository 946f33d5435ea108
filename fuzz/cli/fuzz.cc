#include <unistd.h>

#include <csignal>
#include <iostream>
#include <optional>

#include <absl/time/clock.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/fleet.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/summary.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/generate/around.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

namespace {

volatile std::sig_atomic_t stop_requested =
    0;  // NOLINT(*-non-const-global-variables)

// A second Ctrl-C ends the process at once, which loses nothing that is stored.
void CatchStopSignals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// Rewrites one line on a terminal, and prints ever rarer lines elsewhere.
class StatusPrinter {
 public:
  StatusPrinter(const Store& store, absl::Duration time)
      : store_(store), time_(time) {}

  void Tick() {
    const absl::Duration elapsed = absl::Now() - start_;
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
  const absl::Time start_ = absl::Now();
  const bool live_ = isatty(STDERR_FILENO) != 0;
  absl::Duration next_line_ = absl::Seconds(2);
};

// Those that can be mutated. The others are listed.
absl::StatusOr<std::vector<Path>> FindOriginals(
    const std::vector<Path>& paths) {
  ExitCode found = ExitCode::kClean;
  std::vector<Path> usable;
  for (const Path& file : FindCases(paths, found)) {
    TS_ASSIGN_OR_RETURN(const Case original, LoadCase(file));
    Rng rng(1);
    const MaybeViolation violation = Validate(original.graph);
    if (!violation && ShrinkToFit(rng, original)) {
      usable.push_back(file);
      continue;
    }
    std::cerr << "tensorsift: warning: "
              << Printable(absl::StrCat(file.string(), " is left out: ",
                                        violation
                                            ? violation->ToString()
                                            : "it cannot be made small enough"))
              << "\n";
  }
  if (found != ExitCode::kClean || (usable.empty() && !paths.empty()))
    return absl::InvalidArgumentError("--around needs valid cases to mutate");
  return usable;
}

absl::StatusOr<CampaignOptions> OptionsOf(const FuzzArguments& arguments) {
  CampaignOptions options = arguments.campaign;
  TS_ASSIGN_OR_RETURN(options.around, FindOriginals(arguments.around));
  options.worker = arguments.engine.worker;
  options.guarded = arguments.engine.guarded;
  options.known_issue_files = arguments.engine.known_issue_files;
  // A guard without its issues would promise nothing.
  TS_ASSIGN_OR_RETURN(options.known_issues,
                      arguments.engine.LoadKnownIssues(options.guarded ||
                                                       !options.from_scratch));
  return options;
}

}  // namespace

CommandResult FuzzCommand(const FuzzArguments& arguments) {
  TS_ASSIGN_OR_RETURN(const CampaignOptions loaded, OptionsOf(arguments));
  CampaignOptions options = loaded;
  std::optional<Store> baseline;
  if (!arguments.baseline.empty()) {
    TS_ASSIGN_OR_RETURN(baseline, ReadCampaign(arguments.baseline));
    options.baseline = &baseline->catalog();
  }
  Environment environment;
  // As the jobs will open it, so that the user hears if they count no kernels.
  EngineArguments probe = arguments.engine;
  probe.worker.name_kernels = true;
  if (const auto worker = OpenWorker(probe); worker.ok()) {
    environment = (*worker)->environment();
  } else {
    return worker.status();
  }
  TS_ASSIGN_OR_RETURN(Store store, Store::Open(arguments.out, environment));
  PrintWarnings(store);
  if (baseline) {
    for (const auto& [id, mark] : baseline->catalog().marks())
      TS_RETURN_IF_ERROR(store.AddMark(mark));
  }

  if (arguments.total)
    options.time = std::max(
        options.time - absl::Trunc(absl::Seconds(store.tally().seconds +
                                                 store.tally().triage_seconds),
                                   absl::Seconds(1)),
        absl::ZeroDuration());

  std::cerr << Describe(environment) << "\n"
            << (store.tally().cases > 0 ? "Resuming " : "Fuzzing into ")
            << arguments.out.string() << " for " << options.time
            << " with --jobs " << options.jobs << " --seed " << options.seed
            << "\n";
  if (environment.gpu.empty())
    std::cerr << "Running the host targets, which plan graphs and execute no "
                 "kernel\n";

  if (!HasSanitizedTargets())
    std::cerr << "The frontend is not run under ASan and UBSan, as those "
                 "targets are not built; scripts/build adds them\n";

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
  ExitCode exit_code = ExitCodeOf(causes);
  if (end.harness_errors > 0) exit_code = ExitCode::kCannot;
  if (!end.status.ok()) exit_code = Fail(end.status);
  if (arguments.engine.json)
    std::cout << JsonLine(SummaryJson(store, causes, end));
  return exit_code;
}

}  // namespace tensorsift
