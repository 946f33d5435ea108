// Runs the user's program with cuDNN's logs on, and imports them.

#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/import_logs.h"
#include "fuzz/import/case_folder.h"
#include "fuzz/system/deferred_stop.h"
#include "fuzz/system/process.h"
#include "fuzz/system/scratch_folder.h"

namespace tensorsift {

namespace {

absl::StatusOr<Exit> RunLogged(const CaptureArguments& arguments,
                               const Path& logs) {
  TS_RETURN_IF_ERROR(MakeFolder(logs));

  // These names may hold no space and no %, and the user's folders may.
  const ScratchFolder links;
  const Path library =
      InstallationFolder() / "lib/tensorsift/liblog_per_process.so";
  if (access(library.c_str(), R_OK) != 0) return SystemError("read", library);
  const Path preload = links.path() / library.filename();
  const Path folder = links.path() / "logs";
  if (symlink(library.c_str(), preload.c_str()) != 0 ||
      symlink(logs.c_str(), folder.c_str()) != 0)
    return SystemError("write into", links.path());
  const Command command{
      arguments.command,
      {{"CUDNN_LOGLEVEL_DBG", "3"},
       {"CUDNN_LOGDEST_DBG", folder / "backend.%i.log"},
       {"CUDNN_FRONTEND_LOG_INFO", "1"},
       {"CUDNN_FRONTEND_LOG_FILE", folder / "frontend.log"},
       {"TENSORSIFT_LOGS", folder},
       {"LD_PRELOAD",
        absl::StrCat(absl::NullSafeStringView(std::getenv("LD_PRELOAD")), " ",
                     preload.string())}}};
  absl::StatusOr<Exit> exit =
      RunInForeground(command, /*output_to_error=*/arguments.json);
  if (!exit.ok()) return absl::InvalidArgumentError(exit.status().message());
  return exit;
}

}  // namespace

absl::Status CaptureCommand(const CaptureArguments& arguments,
                            Account& account) {
  if (!ListFolder(arguments.logs).value_or(std::vector<Path>()).empty())
    return absl::InvalidArgumentError(
        arguments.logs.string() + " is not empty; give --logs a new folder");
  const DeferredStop deferred;
  TS_ASSIGN_OR_RETURN(const CaptureStart start,
                      BeginCapture(arguments.out, arguments.command.front()));
  // Logs can be far larger than the temporary folder.
  const ScratchFolder scratch(arguments.out);
  std::error_code ignored;
  const Path logs = std::filesystem::absolute(
      arguments.logs.empty() ? scratch.path() : arguments.logs, ignored);
  TS_ASSIGN_OR_RETURN(const Exit exit, RunLogged(arguments, logs));
  if (DeferredStop::PendingSignal() != 0)
    return absl::CancelledError("the capture was stopped");

  TS_ASSIGN_OR_RETURN(std::vector<Path> files, ListFolder(logs));
  // A process that loads cuDNN and never calls it leaves an empty log.
  std::erase_if(files, [&](const Path& file) {
    return std::filesystem::is_empty(file, ignored);
  });
  ImportResult result = ReadLogs(files, account);
  CapturedRun& run = result.run;
  run.id = start.run.id;
  run.program = start.run.program;
  run.ended = exit.ToString();
  if (!exit.IsSuccess()) {
    const std::string reason = absl::StrCat(
        run.program, " ended with ", run.ended, ", so graphs may be missing");
    run.left_out.push_back({reason});
    account.Report(absl::AbortedError(reason));
  }
  TS_RETURN_IF_ERROR(
      StoreAndPrint(result, arguments.out, start.earlier, arguments.json));
  return result.cases.empty() ? absl::InvalidArgumentError(
                                    "the command built no graph of cuDNN's "
                                    "that could be imported")
                              : absl::OkStatus();
}

}  // namespace tensorsift
