// Prints the result of a gate, of a campaign and of an import.

#include "fuzz/cli/shared_output.h"

#include <iostream>

#include "fuzz/campaign/summary.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/import/case_name.h"
#include "fuzz/report/gate_summary.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {
namespace {

nlohmann::json ImportJson(const importer::ImportResult& result,
                          const importer::StoredImport& stored,
                          const sys::Path& folder) {
  nlohmann::json report = {{"graphs", result.graphs},
                           {"calls", result.run.calls()},
                           {"cases", nlohmann::json::array()},
                           {"skipped", result.run.left_out},
                           {"replaced", stored.replaced_cases},
                           {"warnings", stored.warnings},
                           {"non_finite_input", result.first_non_finite_input}};
  for (size_t i = 0; i < result.cases.size(); ++i) {
    const importer::ImportedCase& made = result.cases[i];
    report["cases"].push_back(
        {{"case", (folder / made.file_name).string()},
         {"from", made.place},
         {"new", stored.changes[i] == importer::CaseChange::kNew},
         {"updated", stored.changes[i] == importer::CaseChange::kUpdated},
         {"used", made.test_case.used},
         {"executions", made.test_case.executions},
         {"description", importer::DescribeGraph(made.test_case.graph)},
         {"kept", result.run.uses.at(made.file_name).kept},
         {"values_file", made.test_case.data.values_file},
         {"non_finite", made.non_finite_tensor},
         {"assumed", made.assumed}});
  }
  return report;
}

void PrintImport(const importer::ImportResult& result,
                 const importer::StoredImport& stored,
                 const sys::Path& folder) {
  int executed = 0;
  for (size_t i = 0; i < result.cases.size(); ++i) {
    const importer::ImportedCase& made = result.cases[i];
    std::cout << sys::Printable((folder / made.file_name).string());
    if (stored.changes[i] != importer::CaseChange::kNew)
      std::cout
          << (stored.changes[i] == importer::CaseChange::kUpdated
                  ? " (already there; its plans or their count have changed)"
                  : " (already there, and left as it is)");
    std::cout << "\n";
    const importer::PlanUse& use = result.run.uses.at(made.file_name);
    if (!made.test_case.used.empty()) ++executed;
    for (const auto& [plan, runs] : use.kept)
      std::cout << "  used: " << sys::Printable(plan) << "\n";
    if (!use.tried.empty())
      std::cout << "  plans that the autotuner only tried: " << use.tried.size()
                << "\n";
    for (const std::string& assumed : made.assumed)
      std::cout << "  assumed: " << sys::Printable(assumed) << "\n";
  }
  for (const importer::LeftOut& skipped : result.run.left_out)
    std::cout << sys::Paint("Not imported", sys::Tone::kDoubtful) << " ("
              << skipped.count << (skipped.first.empty() ? "" : ", first at ")
              << sys::Printable(skipped.first)
              << "): " << sys::Printable(skipped.reason) << "\n";
  std::cout << "Graphs read, repeats included: " << result.graphs
            << ". Cases: " << result.cases.size()
            << ". With a plan that the program executed: " << executed << ".\n";
  if (!result.run.left_out.empty() && !result.cases.empty())
    std::cout << "What was not imported is recorded in "
              << importer::kCaptureFile
              << ". A gate on these cases is undecided, unless it has "
                 "--allow-unchecked.\n";
}

}  // namespace

void ReportGate(const gate::GateRun& run, const gate::Decision& decision,
                bool json, Account& account) {
  if (!run.results.cases.empty())
    (json ? std::cerr : std::cout)
        << report::GateSummary(run, decision, /*painted=*/!json) << std::flush;
  if (json) std::cout << sys::JsonLine(report::GateJson(run, decision));
  account.Report(run.error);
  // The gate's colour covers every case that has a result.
  for (const gate::CaseResult& result : run.results.cases)
    account.Delegated(result.name);
  if (decision.colour == gate::Colour::kRed) account.Failed("the gate");
  if (decision.colour == gate::Colour::kUndecided && run.error.ok())
    account.Report(absl::FailedPreconditionError(decision.reason));
}

void ReportCampaign(const store::CampaignStore& store,
                    const campaign::CampaignEnd& end,
                    const campaign::CampaignOptions& options, bool json,
                    Account& account) {
  const std::vector<store::Cause> causes = store.catalog().Causes();
  (json ? std::cerr : std::cout)
      << campaign::CampaignSummary(store, causes, end, options,
                                   /*painted=*/!json)
      << std::flush;
  if (json)
    std::cout << sys::JsonLine(campaign::CampaignJson(store, causes, end));
  ReportLostFindings(store, account);
  for (const store::Cause& cause : causes) {
    if (cause.needs_attention()) account.Failed(cause.head->Id());
  }
}

void ReportImport(const importer::ImportReport& report, const sys::Path& folder,
                  bool json, Account& account) {
  for (const absl::Status& error : report.errors) account.Report(error);
  if (!report.stored) return;
  if (json) {
    std::cout << sys::JsonLine(
        ImportJson(report.imported, *report.stored, folder));
  } else {
    PrintImport(report.imported, *report.stored, folder);
  }
  sys::PrintWarnings(report.stored->warnings);
}

}  // namespace tensorsift::cli
