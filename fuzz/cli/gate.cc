// `tensorsift gate`: reads the cases, runs the gate, and writes its reports and
// its saved results.

#include <cstdio>
#include <iostream>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/shared_output.h"
#include "fuzz/store/finding_files.h"
#include "fuzz/system/heap.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {
namespace {

absl::Status CheckGateArguments(const GateArguments& arguments) {
  if (!arguments.program.command.empty()) {
    if (arguments.paths.empty() && !arguments.suite && arguments.shards == 0 &&
        !arguments.host_only &&
        arguments.plans.value_or(gate::GatePlans::kUsed) ==
            gate::GatePlans::kUsed)
      return absl::OkStatus();
    return absl::InvalidArgumentError(
        "a gate of a program checks just what the program runs, so it takes no "
        "cases, --suite, --shard, --host-only or other --plans");
  }
  if (arguments.only && arguments.paths.empty())
    return absl::InvalidArgumentError(
        "--only runs just the cases given, and none is");
  if (arguments.shards > 0 &&
      sys::IsSameFile(arguments.baseline, arguments.save))
    return absl::InvalidArgumentError(
        "a shard cannot be saved over its baseline");
  return absl::OkStatus();
}

// Returns the config with the user's cases and the corpus loaded.
gate::GateConfig LoadGateConfig(const GateArguments& arguments,
                                Account& account) {
  gate::GateConfig config = arguments;
  config.only = config.only || !config.program.command.empty();
  if (!arguments.out.empty()) config.program.out = arguments.out;
  config.always_time = !arguments.save.empty();
  const GivenFiles files = FindCases(arguments.paths, account);
  config.cases = LoadCases(files, account);
  config.capture_records = files.capture_records;
  std::vector<sys::Path> corpus;
  if (!config.only)
    corpus = {sys::InstallationFolder() / "share/tensorsift/corpus"};
  for (gate::CaseResult& entry : LoadCases(corpus, account)) {
    // A corpus case gets a name that is the same in every installation.
    account.Delegated(entry.name);
    entry.name = "corpus/" + sys::Path(entry.name).filename().string();
    entry.origin = gate::Origin::kCorpus;
    account.Expect(entry.name);
    config.cases.push_back(std::move(entry));
  }
  // The merge checks that every case was in some shard. Of captured cases, the
  // gate itself accounts for each, and leaves out those of other releases.
  if (config.shards > 0 || !config.capture_records.empty()) {
    for (const gate::CaseResult& entry : config.cases)
      account.Delegated(entry.name);
  }
  return config;
}

absl::Status SaveGate(const GateArguments& arguments, const gate::Shard& result,
                      gate::Colour colour) {
  sys::Path file = arguments.save;
  if (result.run.is_shard)
    return sys::WriteFile(file, gate::FormatShard(result));
  if (colour != gate::Colour::kGreen &&
      sys::IsSameFile(arguments.baseline, file)) {
    file += ".rejected";
    std::cerr << "tensorsift: the baseline is kept, as this run is not green. "
                 "To accept the run, move "
              << sys::Printable(file.string()) << " over it\n";
  }
  return sys::WriteFile(file, gate::FormatResults(result.run.results));
}

// Writes the suite's new, flaky and lost cases, which exist in no file.
absl::Status KeepFailingCases(const gate::GateRun& run,
                              const sys::Path& folder) {
  for (const gate::CaseDiff& diff : run.diffs) {
    const gate::CaseResult& result = run.results.cases[diff.index];
    if (diff.change > gate::Change::kFlaky ||
        result.origin != gate::Origin::kSuite)
      continue;
    TS_RETURN_IF_ERROR(sys::MakeFolder(folder));
    TS_RETURN_IF_ERROR(
        sys::WriteFile(folder / sys::Path(result.name + ".json").filename(),
                       FormatCase(result.test_case)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status GateCommand(const GateArguments& arguments, Account& account) {
  sys::KeepFreedMemory();
  account.Report(RetireEarlierResults(arguments));
  gate::Shard result{.run = {.error = CheckGateArguments(arguments),
                             .is_shard = arguments.shards > 0}};
  if (result.run.error.ok())
    result = gate::RunGate(LoadGateConfig(arguments, account));
  gate::GateRun& run = result.run;
  // An unreadable case makes the reports undecided too, so that they cannot be
  // green while the exit code is not 0.
  if (account.has_bad_input())
    run.error.Update(absl::InvalidArgumentError(
        "some of the cases given could not be read"));
  run.findings_folder =
      arguments.out.empty() ? "tensorsift-gate" : arguments.out;
  for (const auto& [cause, triaged] : run.reduced)
    account.Report(store::WriteLoneFinding(
        run.findings_folder / triaged.finding.Id(), triaged));
  const gate::Decision decision = gate::Decide(run);
  account.Report(report::WriteGateReports(run, decision, arguments.reports));
  // Incomplete results are not saved, because as a baseline they would hide
  // what they lack.
  if (!arguments.save.empty() && run.error.ok())
    account.Report(SaveGate(arguments, result, decision.colour));
  if (!arguments.keep.empty())
    account.Report(KeepFailingCases(run, arguments.keep));
  ReportGate(run, decision, arguments.json, account);
  return absl::OkStatus();
}

absl::Status RetireEarlierResults(const GateArguments& arguments) {
  const auto is_earlier_result = [&](const sys::Path& file) {
    return sys::Exists(file) && !sys::IsStream(file) && !sys::IsFolder(file) &&
           !sys::IsSameFile(file, arguments.baseline);
  };
  const auto if_earlier = [&](const sys::Path& file) {
    return is_earlier_result(file) ? file : sys::Path();
  };
  const gate::GateRun unfinished{
      .error = absl::CancelledError("the gate did not finish")};
  absl::Status status =
      report::WriteGateReports(unfinished, gate::Decide(unfinished),
                               {if_earlier(arguments.reports.junit),
                                if_earlier(arguments.reports.markdown),
                                if_earlier(arguments.reports.html)});
  // Earlier saved results may be the only copy of a baseline, so they are
  // renamed and not deleted.
  if (const sys::Path saved = sys::FollowLinks(arguments.save);
      is_earlier_result(arguments.save) &&
      rename(saved.c_str(), (saved.string() + ".previous").c_str()) != 0)
    status.Update(sys::SystemError("rename", saved));
  return status;
}

}  // namespace tensorsift::cli
