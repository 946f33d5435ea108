#include "fuzz/cli/import_logs.h"

#include <iostream>
#include <system_error>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/import/case_folder.h"
#include "fuzz/system/progress.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

namespace {

nlohmann::json ImportJson(const ImportResult& result,
                          const StoredImport& stored, const Path& folder) {
  nlohmann::json report = {
      {"graphs", result.graphs},           {"calls", result.run.calls()},
      {"cases", nlohmann::json::array()},  {"skipped", result.run.left_out},
      {"replaced", stored.replaced_cases}, {"warnings", stored.warnings}};
  for (size_t i = 0; i < result.cases.size(); ++i) {
    const ImportedCase& made = result.cases[i];
    report["cases"].push_back(
        {{"case", (folder / made.file_name).string()},
         {"from", made.place},
         {"new", stored.changes[i] == CaseChange::kNew},
         {"updated", stored.changes[i] == CaseChange::kUpdated},
         {"used", made.test_case.used},
         {"executions", made.test_case.executions},
         {"assumed", made.assumed}});
  }
  if (!result.has_attention && !result.cases.empty())
    report["warnings"].push_back(
        "there is no attention in what was read. PyTorch prefers cuDNN's "
        "attention only above cuDNN 9.15, so an upgrade can switch it on: "
        "log again under sdpa_kernel(SDPBackend.CUDNN_ATTENTION)");
  return report;
}

void PrintImport(const nlohmann::json& report) {
  const auto text = [](const nlohmann::json& value) {
    return Printable(value.get<std::string>());
  };
  int executed = 0;
  for (const nlohmann::json& made : report["cases"]) {
    std::cout << text(made["case"]);
    if (!made["new"])
      std::cout
          << (made["updated"]
                  ? " (already there; its plans or their count have changed)"
                  : " (already there, and left as it is)");
    std::cout << "\n";
    if (const nlohmann::json& used = made["used"]; !used.empty()) {
      ++executed;
      std::cout << "  used: " << text(used.front());
      if (used.size() > 1) std::cout << " and " << used.size() - 1 << " more";
      std::cout << "\n";
    }
    for (const nlohmann::json& assumed : made["assumed"])
      std::cout << "  assumed: " << text(assumed) << "\n";
  }
  for (const nlohmann::json& skipped : report["skipped"])
    std::cout << Paint("Not imported", Tone::kDoubtful) << " ("
              << skipped["count"]
              << (text(skipped["first"]).empty() ? "" : ", first at ")
              << text(skipped["first"]) << "): " << text(skipped["reason"])
              << "\n";
  std::cout << "Graphs read, repeats included: " << report["graphs"]
            << ". Cases: " << report["cases"].size()
            << ". With a plan that the program executed: " << executed << ".\n";
  if (!report["skipped"].empty() && !report["cases"].empty())
    std::cout << "What was not imported is recorded in " << kCaptureFile
              << ". A gate on these cases is undecided, unless it has "
                 "--allow-unchecked.\n";
}

}  // namespace

ImportResult ReadLogs(const std::vector<Path>& logs, Account& account) {
  Importer importer;
  Progress progress("import");
  std::vector<double> sizes;  // Zero for a pipe, which has none.
  for (const Path& log : logs) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(log, error);
    sizes.push_back(error ? 0 : static_cast<double>(size));
  }
  const Progress::Stage stage = progress.AddStage("", "logs", sizes);

  for (size_t i = 0; i < logs.size(); ++i) {
    stage.Report(i, 0);
    const absl::Status status = importer.Read(logs[i], [&](int64_t bytes) {
      const auto read = static_cast<double>(bytes);
      if (sizes[i] > 0) stage.Report(i, read / sizes[i]);
      progress.Annotate(absl::StrFormat(
          "%.0f MB of %s", read / 1e6, Printable(logs[i].filename().string())));
    });
    stage.Finish(i);
    if (status.ok()) continue;
    const auto pause = progress.Pause();
    account.Report(status);
  }
  return importer.Finish();
}

absl::Status StoreAndPrint(const ImportResult& result, const Path& folder,
                           const CaptureRecord& earlier, bool json) {
  StoredImport stored;
  // An import that gave nothing makes no folder, and is recorded in one that is
  // there.
  if (!result.cases.empty() || Exists(folder)) {
    TS_ASSIGN_OR_RETURN(stored, StoreImport(folder, result, earlier));
  }
  if (stored.replaced_cases > 0)
    stored.warnings.push_back(absl::StrCat(
        "cases of the earlier capture that this one did not build: ",
        stored.replaced_cases, ". They were moved to ",
        (folder / kReplacedFolder).string(),
        ". To gate several programs, capture each into a folder of its own"));
  const nlohmann::json report = ImportJson(result, stored, folder);
  if (json) {
    std::cout << JsonLine(report);
  } else {
    PrintImport(report);
  }
  for (const std::string warning : report["warnings"])
    std::cerr << "tensorsift: warning: " << Printable(warning) << "\n";
  return absl::OkStatus();
}

}  // namespace tensorsift
