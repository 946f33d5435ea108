// Runs a program with logging switched on, reads logs with a progress bar, and
// stores the cases that they give.

#include "fuzz/import/run_import.h"

#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/deferred_stop.h"
#include "fuzz/system/process.h"
#include "fuzz/system/progress.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::importer {
namespace {

absl::StatusOr<sys::Exit> RunWithLogging(const CaptureConfig& config,
                                         const sys::Path& logs) {
  TS_RETURN_IF_ERROR(sys::MakeFolder(logs));

  // The paths in LD_PRELOAD and in cuDNN's variables must not contain a space
  // or a %. The user's folders may, so they are reached through links.
  const sys::ScratchFolder links;
  const sys::Path library =
      sys::InstallationFolder() / "lib/tensorsift/liblog_per_process.so";
  if (access(library.c_str(), R_OK) != 0)
    return sys::SystemError("read", library);
  const sys::Path preload = links.path() / library.filename();
  const sys::Path folder = links.path() / "logs";
  if (symlink(library.c_str(), preload.c_str()) != 0 ||
      symlink(logs.c_str(), folder.c_str()) != 0)
    return sys::SystemError("write into", links.path());
  const sys::Command command{
      config.command,
      {{"CUDNN_LOGLEVEL_DBG", "3"},
       {"CUDNN_LOGDEST_DBG", folder / "backend.%i.log"},
       {"CUDNN_FRONTEND_LOG_INFO", "1"},
       {"CUDNN_FRONTEND_LOG_FILE", folder / "frontend.log"},
       {"TENSORSIFT_LOGS", folder},
       {"LD_PRELOAD",
        absl::StrCat(sys::GetVariable("LD_PRELOAD"), " ", preload.string())}}};
  absl::StatusOr<sys::Exit> exit =
      sys::RunInForeground(command, config.output_to_error);
  if (!exit.ok()) return absl::InvalidArgumentError(exit.status().message());
  return exit;
}

void ReadLogsInto(const std::vector<sys::Path>& logs, ImportReport& report) {
  Importer importer;
  sys::Progress progress("import");
  std::vector<double> sizes;  // 0 for a pipe, which has no size.
  for (const sys::Path& log : logs) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(log, error);
    sizes.push_back(error ? 0 : static_cast<double>(size));
  }
  const sys::Progress::Stage stage = progress.AddStage("", "logs", sizes);

  for (size_t i = 0; i < logs.size(); ++i) {
    stage.Report(i, 0);
    const absl::Status status = importer.Read(logs[i], [&](int64_t bytes) {
      const auto read = static_cast<double>(bytes);
      if (sizes[i] > 0) stage.Report(i, read / sizes[i]);
      progress.Annotate(
          absl::StrFormat("%.0f MB of %s", read / 1e6,
                          sys::Printable(logs[i].filename().string())));
    });
    stage.Finish(i);
    if (!status.ok()) report.errors.push_back(status);
  }
  report.imported = importer.Finish();
}

// `earlier` is as for StoreImport.
absl::Status StoreWithWarnings(const sys::Path& folder,
                               const CaptureRecord& earlier,
                               ImportReport& report) {
  const ImportResult& result = report.imported;
  StoredImport stored;
  // An import without cases does not create the folder, but is recorded in a
  // folder that exists.
  if (!result.cases.empty() || sys::Exists(folder)) {
    TS_ASSIGN_OR_RETURN(stored, StoreImport(folder, result, earlier));
  }
  if (stored.replaced_cases > 0)
    stored.warnings.push_back(absl::StrCat(
        "cases of the earlier capture that this one did not build: ",
        stored.replaced_cases, ". They were moved to ",
        (folder / kReplacedFolder).string(),
        ". To gate several programs, capture each into a folder of its own"));
  if (!result.has_attention && !result.cases.empty())
    stored.warnings.push_back(
        "there is no attention in what was read. PyTorch prefers cuDNN's "
        "attention only above cuDNN 9.15, so an upgrade can switch it on: "
        "log again under sdpa_kernel(SDPBackend.CUDNN_ATTENTION)");
  report.stored = std::move(stored);
  return absl::OkStatus();
}

absl::Status ImportGivenLogs(const ImportConfig& config, ImportReport& report) {
  ReadLogsInto(config.logs, report);
  TS_RETURN_IF_ERROR(StoreWithWarnings(config.out, /*earlier=*/{}, report));
  const ImportResult& result = report.imported;
  // A log that could not be read already explains why there are no cases.
  if (!result.cases.empty() ||
      std::ranges::any_of(report.errors, absl::IsInvalidArgument))
    return absl::OkStatus();
  if (!result.run.left_out.empty())
    return absl::InvalidArgumentError("no graph could be imported: " +
                                      result.run.left_out.front().reason);
  return absl::InvalidArgumentError(
      "the logs have no graph. They must run from the program's start, and a "
      "backend log needs CUDNN_LOGLEVEL_DBG=3");
}

absl::Status CaptureAndImport(const CaptureConfig& config,
                              ImportReport& report) {
  if (!sys::ListFolder(config.logs).value_or(std::vector<sys::Path>()).empty())
    return absl::InvalidArgumentError(
        config.logs.string() + " is not empty; give --logs a new folder");

  TS_ASSIGN_OR_RETURN(const CaptureStart start,
                      BeginCapture(config.out, config.command.front()));
  // The logs go below the output folder, because they can be far too large for
  // the system's temporary folder.
  const sys::ScratchFolder scratch(config.out);
  std::error_code ignored;
  const sys::Path logs = std::filesystem::absolute(
      config.logs.empty() ? scratch.path() : config.logs, ignored);
  TS_ASSIGN_OR_RETURN(const sys::Exit exit, RunWithLogging(config, logs));
  if (sys::DeferredStop::PendingSignal() != 0)
    return absl::CancelledError("the capture was stopped");

  TS_ASSIGN_OR_RETURN(std::vector<sys::Path> files, sys::ListFolder(logs));
  // A process that loads cuDNN and never calls it leaves an empty log.
  std::erase_if(files, [&](const sys::Path& file) {
    return std::filesystem::is_empty(file, ignored);
  });
  ReadLogsInto(files, report);
  CapturedRun& run = report.imported.run;
  run.id = start.run.id;
  run.program = start.run.program;
  run.ended = exit.ToString();
  if (!exit.IsSuccess()) {
    const std::string reason = absl::StrCat(
        run.program, " ended with ", run.ended, ", so graphs may be missing");
    run.left_out.push_back({reason});
    report.errors.push_back(absl::AbortedError(reason));
  }
  TS_RETURN_IF_ERROR(StoreWithWarnings(config.out, start.earlier, report));
  if (!report.imported.cases.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the command built no graph of cuDNN's that could be imported");
}

}  // namespace

ImportReport RunImport(const ImportConfig& config) {
  ImportReport report;
  report.status = ImportGivenLogs(config, report);
  return report;
}

ImportReport RunCapture(const CaptureConfig& config) {
  ImportReport report;
  report.status = CaptureAndImport(config, report);
  return report;
}

}  // namespace tensorsift::importer
