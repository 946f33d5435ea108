// `tensorsift import`: turns the graphs in cuDNN's logs into cases.

#include "fuzz/cli/commands.h"
#include "fuzz/cli/shared_output.h"

namespace tensorsift {

absl::Status ImportCommand(const WithJson<ImportConfig>& arguments,
                           Account& account) {
  const ImportReport report = RunImport(arguments);
  ReportImport(report, arguments.out, arguments.json, account);
  return report.status;
}

}  // namespace tensorsift
