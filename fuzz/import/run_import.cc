// Runs a program with the recorder preloaded, reads logs with a progress bar,
// and stores the cases that they give.

#include "fuzz/import/run_import.h"

#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/import/recorder_server.h"
#include "fuzz/system/deferred_stop.h"
#include "fuzz/system/process.h"
#include "fuzz/system/progress.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::importer {
namespace {

// Runs the program. `socket` is where its recorders find this process.
absl::StatusOr<sys::Exit> RunWithRecorder(const CaptureConfig& config,
                                          const sys::Path& logs,
                                          const std::string& socket) {
  // The paths in LD_PRELOAD and in cuDNN's variables must not contain a space
  // or a %. The user's folders may, so they are reached through links.
  const sys::ScratchFolder links;
  const sys::Path library =
      sys::InstallationFolder() / "lib/tensorsift/librecorder.so";
  if (access(library.c_str(), R_OK) != 0)
    return sys::SystemError("read", library);
  const sys::Path preload = links.path() / library.filename();
  const sys::Path folder = links.path() / "logs";
  if (symlink(library.c_str(), preload.c_str()) != 0 ||
      symlink(logs.c_str(), folder.c_str()) != 0)
    return sys::SystemError("write into", links.path());
  // cuDNN writes its own log only in a process that the recorder cannot reach,
  // such as one that has linked cuDNN statically.
  sys::Command command{config.command,
                       {{"CUDNN_LOGLEVEL_DBG", "3"},
                        {"CUDNN_LOGDEST_DBG", folder / "backend.%i.log"},
                        {"CUDNN_FRONTEND_LOG_INFO", "1"},
                        {"CUDNN_FRONTEND_LOG_FILE", folder / "frontend.log"},
                        {recorder::kLogsVariable, folder},
                        {recorder::kSocketVariable, socket},
                        {"LD_PRELOAD", sys::GetVariable("LD_PRELOAD")}}};
  for (const auto& [name, value] : config.variables)
    command.variables[name] = value;
  std::string& preloads = command.variables["LD_PRELOAD"];
  preloads = absl::StrCat(preload.string(), " ", preloads);
  if (!config.logs.empty())
    command.variables[recorder::kKeepsLogVariable] = "1";
  if (config.values != Values::kNone)
    command.variables[recorder::kWantsValuesVariable] = "1";
  if (!config.cudnn.empty()) {
    command.variables[recorder::kCudnnVariable] = config.cudnn.parent_path();
    // The search path leads to this file. Preloading it overrides the paths
    // that are built into a framework's libraries.
    absl::StrAppend(&preloads, " ", config.cudnn.filename().string());
  }
  absl::StatusOr<sys::Exit> exit =
      sys::RunInForeground(command, config.redirection);
  if (!exit.ok()) return absl::InvalidArgumentError(exit.status().message());
  return exit;
}

void ReadLogsInto(const std::vector<sys::Path>& logs, Importer& importer,
                  ImportReport& report) {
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

// `replaced` and `on_any_cudnn` are as for StoreImport.
absl::Status StoreWithWarnings(const sys::Path& folder,
                               const CaptureRecord& replaced, bool on_any_cudnn,
                               ImportReport& report) {
  AdoptExistingNames(folder, report.imported);
  const ImportResult& result = report.imported;
  StoredImport stored;
  // An import without cases does not create the folder, but is recorded in a
  // folder that exists.
  if (!result.cases.empty() || sys::Exists(folder)) {
    TS_ASSIGN_OR_RETURN(stored,
                        StoreImport(folder, result, replaced, on_any_cudnn));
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
        "attention only above cuDNN 9.15, so an upgrade can switch it on. To "
        "see that, give gate the program itself, after --");
  report.stored = std::move(stored);
  return absl::OkStatus();
}

absl::Status ImportGivenLogs(const ImportConfig& config, ImportReport& report) {
  Importer importer;
  ReadLogsInto(config.logs, importer, report);
  TS_RETURN_IF_ERROR(StoreWithWarnings(config.out, /*replaced=*/{},
                                       /*on_any_cudnn=*/false, report));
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
  const sys::ScratchFolder values(config.out);
  TS_RETURN_IF_ERROR(sys::MakeFolder(logs));
  Importer importer(values.path());
  RecorderServer server(importer, logs, config.values);
  TS_ASSIGN_OR_RETURN(const std::string socket, server.Start());
  TS_ASSIGN_OR_RETURN(const sys::Exit exit,
                      RunWithRecorder(config, logs, socket));
  if (const absl::Status served = server.Stop(); !served.ok())
    report.errors.push_back(served);
  if (sys::DeferredStop::PendingSignal() != 0)
    return absl::CancelledError("the capture was stopped");

  TS_ASSIGN_OR_RETURN(std::vector<sys::Path> files, sys::ListFolder(logs));
  // A process that loads cuDNN and never calls it leaves an empty log.
  std::erase_if(files, [&](const sys::Path& file) {
    return std::filesystem::is_empty(file, ignored) ||
           std::ranges::count(server.followed_logs(), file) > 0;
  });
  if (!files.empty() && config.values != Values::kNone)
    importer.run().assumed.insert(
        "the recorder did not reach some processes, so their tensors were not "
        "looked at");
  ReadLogsInto(files, importer, report);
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
  TS_RETURN_IF_ERROR(StoreWithWarnings(
      config.out,
      config.replaces == CaptureConfig::Replaces::kNone ? CaptureRecord()
                                                        : start.earlier,
      config.replaces == CaptureConfig::Replaces::kAll, report));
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
