// Makes a program load a chosen cuDNN, and checks afterwards that it did.

#include "fuzz/gate/program_run.h"

#include <fcntl.h>

#include <algorithm>
#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "engine/graph/status_macros.h"
#include "fuzz/gate/coverage.h"
#include "fuzz/system/deferred_stop.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/library_folder.h"

namespace tensorsift::gate {

namespace {

// Returns the last lines of the program's output, each indented.
std::string LastWordsIn(const sys::Path& log) {
  constexpr size_t kLines = 8;
  constexpr size_t kLongestLine = 600;
  const std::string output = sys::ReadFile(log).value_or("");
  const std::vector<absl::string_view> lines =
      absl::StrSplit(output, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  std::string text;
  for (size_t i = lines.size() - std::min(kLines, lines.size());
       i < lines.size(); ++i)
    absl::StrAppend(&text, "\n  ",
                    sys::Printable(lines[i].substr(0, kLongestLine)));
  return text;
}

absl::Status CheckLibrary(const importer::CapturedRun& run,
                          const Environment& environment) {
  std::set<std::string> others = run.library_folders;
  others.erase(sys::RealPath(environment.cudnn_path));
  if (others.empty() && (run.cudnn.empty() || run.cudnn == environment.cudnn))
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      run.program, " was to run on cuDNN ", environment.cudnn, " in ",
      environment.cudnn_path, " alone, but it loaded ",
      others.empty()
          ? "cuDNN " + run.cudnn
          : "libraries of cuDNN from " + absl::StrJoin(others, ", ")));
}

}  // namespace

absl::StatusOr<CapturedFolder> RunProgramOn(importer::CaptureConfig program,
                                            const Environment& environment,
                                            const char* role,
                                            std::vector<CaseResult>& cases) {
  program.cudnn = sys::Path(environment.cudnn_path) / "libcudnn.so.9";
  TS_ASSIGN_OR_RETURN(auto variables,
                      worker::CudnnVariables(environment.cudnn_path));
  program.variables.merge(variables);
  // PyTorch otherwise refuses any cuDNN that is older than the one it was built
  // with.
  program.variables["PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"] = "1";
  TS_RETURN_IF_ERROR(sys::MakeFolder(program.out));
  const sys::Path log = program.out / absl::StrCat(role, ".log");
  const sys::Descriptor output(
      open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!output.valid()) return sys::SystemError("write", log);
  program.redirection = {output.get(), output.get()};
  std::cerr << "Running the program on cuDNN " << environment.cudnn
            << ". Its output goes to " << sys::Printable(log.string()) << "\n";

  const sys::DeferredStop deferred;
  const importer::ImportReport report = importer::RunCapture(program);
  // A program that makes no call is no error here: a framework may turn to
  // cuDNN on only one of the two releases.
  if (!report.stored) return report.status;
  const importer::CapturedRun& run = report.imported.run;
  if (std::ranges::any_of(report.errors, absl::IsAborted))
    return absl::FailedPreconditionError(absl::StrCat(
        run.program, " ended with ", run.ended, " on cuDNN ", environment.cudnn,
        ", the ", role, ". Its last words, from ", log.string(), ":",
        LastWordsIn(log)));
  if (!report.errors.empty()) return report.errors.front();
  TS_RETURN_IF_ERROR(CheckLibrary(run, environment));
  for (const importer::ImportedCase& made : report.imported.cases) {
    CaseResult entry{program.out / made.file_name, Origin::kUser,
                     made.test_case};
    if (std::string& values = entry.test_case.data.values_file; !values.empty())
      values = sys::RealPath(program.out / values);
    if (std::ranges::count(cases, entry.name, &CaseResult::name) == 0)
      cases.push_back(std::move(entry));
  }
  return CapturedFolder{program.out, {run}};
}

}  // namespace tensorsift::gate
