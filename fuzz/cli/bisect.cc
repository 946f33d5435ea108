// `tensorsift bisect`: prints the releases in which each case starts and stops
// failing.

#include <iostream>

#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {
namespace {

nlohmann::json BisectJson(const std::string& name,
                          const releases::BisectResult& result) {
  nlohmann::json releases = nlohmann::json::array();
  for (const releases::ReleaseTrial& trial : result.trials)
    releases.push_back({{"release", trial.release.Name()},
                        {"verdict", Name(trial.outcome.verdict)},
                        {"reason", trial.outcome.reason}});
  nlohmann::json changes = nlohmann::json::array();
  for (const releases::FailureBoundary& boundary : result.boundaries)
    changes.push_back({{"change", boundary.starts ? "starts" : "stops"},
                       {"release", boundary.release.Name()},
                       {"after", boundary.after.Name()},
                       {"engine_absent", boundary.engine_absent},
                       {"verdict", Name(boundary.verdict)}});
  return {{"case", name},
          {"releases", releases},
          {"changes", changes},
          {"fails_on_last", result.fails_on_last}};
}

void PrintBisection(const std::string& name,
                    const releases::BisectResult& result) {
  constexpr size_t kReasonLength = 100;
  std::cout << sys::Printable(name) << "\n";
  for (const releases::ReleaseTrial& trial : result.trials)
    std::cout << absl::StrFormat(
        "  %-14s %-13s %s\n", trial.release.Name(), Name(trial.outcome.verdict),
        sys::Printable(trial.outcome.reason).substr(0, kReasonLength));
  for (const releases::FailureBoundary& boundary : result.boundaries)
    std::cout << "  It " << (boundary.starts ? "starts" : "stops")
              << " failing in " << boundary.release.Name() << ", after "
              << boundary.after.Name()
              << (boundary.verdict == Verdict::kUnsupported
                      ? ". That release declines it, which is no fix.\n"
                  : boundary.engine_absent
                      ? ". That release does not offer the engine that failed, "
                        "which is no fix.\n"
                      : ".\n");
  if (result.boundaries.empty())
    std::cout << (result.fails_on_last
                      ? "  It fails on every release that could be tried.\n"
                      : "  It fails on no release that could be tried.\n");
}

}  // namespace

absl::Status BisectCommand(const BisectArguments& arguments, Account& account) {
  const std::vector<gate::CaseResult> cases =
      LoadCases(arguments.paths, account);
  if (cases.empty()) return absl::OkStatus();
  TS_ASSIGN_OR_RETURN(
      const releases::Bisector bisector,
      releases::Bisector::Open(arguments.search, arguments.worker));
  for (const gate::CaseResult& entry : cases) {
    TS_ASSIGN_OR_RETURN(const releases::BisectResult result,
                        bisector.Bisect(entry.test_case));
    if (arguments.json) {
      std::cout << sys::JsonLine(BisectJson(entry.name, result));
    } else {
      PrintBisection(entry.name, result);
    }
    std::cout.flush();
    if (result.is_checked) {
      account.Passed(entry.name);
    } else {
      account.NotChecked(entry.name,
                         "it neither passed nor failed on any release");
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::cli
