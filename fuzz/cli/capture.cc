// `tensorsift capture`: runs the user's program with cuDNN's logs on, and
// imports its graphs.

#include "fuzz/cli/commands.h"
#include "fuzz/cli/shared_output.h"
#include "fuzz/system/deferred_stop.h"

namespace tensorsift::cli {

absl::Status CaptureCommand(const WithJson<importer::CaptureConfig>& arguments,
                            Account& account) {
  const sys::DeferredStop deferred;
  importer::CaptureConfig config = arguments;
  config.output_to_error = arguments.json;
  const importer::ImportReport report = importer::RunCapture(config);
  ReportImport(report, arguments.out, arguments.json, account);
  return report.status;
}

}  // namespace tensorsift::cli
