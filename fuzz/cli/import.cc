// `tensorsift import`: turns the graphs in cuDNN's logs into cases.

#include "fuzz/cli/commands.h"
#include "fuzz/cli/shared_output.h"

namespace tensorsift::cli {

absl::Status ImportCommand(const WithJson<importer::ImportConfig>& arguments,
                           Account& account) {
  const importer::ImportReport report = importer::RunImport(arguments);
  ReportImport(report, arguments.out, arguments.json, account);
  return report.status;
}

}  // namespace tensorsift::cli
