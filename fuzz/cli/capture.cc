// `tensorsift capture`: runs the user's program and records its calls into
// cuDNN as cases.

#include <algorithm>
#include <iostream>
#include <utility>

#include <absl/strings/str_cat.h>

#include "fuzz/cli/commands.h"
#include "fuzz/cli/shared_output.h"
#include "fuzz/import/case_name.h"
#include "fuzz/system/deferred_stop.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {
namespace {

// Returns the answer of `--values nan`.
std::string DescribeNonFinite(const importer::ImportResult& result,
                              const sys::Path& folder) {
  std::string text;
  if (!result.first_non_finite_input.empty())
    text = absl::StrCat(
        "The first NaN or infinity that cuDNN met came from outside it, as an "
        "input of ",
        result.first_non_finite_input, ".\n");
  const std::set<std::string>& folders = result.run.library_folders;
  const std::string cudnn =
      folders.size() == 1
          ? " --cudnn " + sys::Printable(sys::ShellWord(*folders.begin()))
          : "";
  bool is_first = true;
  for (const importer::ImportedCase& made : result.cases) {
    if (made.non_finite_tensor.empty()) continue;
    absl::StrAppend(
        &text, std::exchange(is_first, false) ? "The first" : "A later",
        " call that turned finite inputs into NaN or infinity is ",
        importer::DescribeGraph(made.test_case.graph), ", in '",
        made.non_finite_tensor, "', on plan ", made.test_case.run.plan,
        ". To see whether cuDNN is wrong:\n  tensorsift replay ",
        sys::Printable(sys::ShellWord((folder / made.file_name).string())),
        cudnn, "\n");
  }
  if (is_first)
    absl::StrAppend(&text,
                    "No call of cuDNN that was watched turned finite inputs "
                    "into NaN or infinity.\n");
  for (const std::string& assumed : result.run.assumed) {
    if (std::ranges::none_of(result.cases,
                             [&](const importer::ImportedCase& made) {
                               return made.assumed.contains(assumed);
                             }))
      absl::StrAppend(&text, "Note that ", sys::Printable(assumed), ".\n");
  }
  return text;
}

}  // namespace

absl::Status CaptureCommand(const WithJson<importer::CaptureConfig>& arguments,
                            Account& account) {
  const sys::DeferredStop deferred;
  importer::CaptureConfig config = arguments;
  if (arguments.json) config.redirection.output = STDERR_FILENO;
  const importer::ImportReport report = importer::RunCapture(config);
  ReportImport(report, arguments.out, arguments.json, account);
  if (arguments.values == importer::Values::kNan && report.stored)
    (arguments.json ? std::cerr : std::cout)
        << DescribeNonFinite(report.imported, arguments.out);
  return report.status;
}

}  // namespace tensorsift::cli
