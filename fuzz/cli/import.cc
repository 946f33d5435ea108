#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/import_logs.h"

namespace tensorsift {

absl::Status ImportCommand(const ImportArguments& arguments, Account& account) {
  const ImportResult result = ReadLogs(arguments.logs, account);
  TS_RETURN_IF_ERROR(
      StoreAndPrint(result, arguments.out, /*earlier=*/{}, arguments.json));
  if (!result.cases.empty() || account.has_bad_input()) return absl::OkStatus();
  if (!result.run.left_out.empty())
    return absl::InvalidArgumentError("no graph could be imported: " +
                                      result.run.left_out.front().reason);
  return absl::InvalidArgumentError(
      "the logs have no graph. They must run from the program's start, and a "
      "backend log needs CUDNN_LOGLEVEL_DBG=3");
}

}  // namespace tensorsift
