#include "fuzz/cli/terminal.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <iostream>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/frontend_choice.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/worker/gpus.h"

namespace tensorsift {

std::string Printable(absl::string_view text) {
  std::string printable;
  for (char letter : text) {
    if (absl::ascii_iscntrl(letter)) {
      absl::StrAppendFormat(&printable, "\\x%02x", letter);
    } else {
      printable += letter;
    }
  }
  return printable;
}

std::string Paint(absl::string_view text, Tone tone) {
  constexpr std::array kColours = {32, 33, 31};
  const auto variable = [](const char* name) {
    return absl::NullSafeStringView(std::getenv(name));
  };
  if (isatty(STDOUT_FILENO) == 0 || !variable("NO_COLOR").empty() ||
      variable("TERM") == "dumb")
    return std::string(text);
  return absl::StrCat("\033[", kColours[static_cast<size_t>(tone)], "m", text,
                      "\033[0m");
}

std::string Paint(Verdict verdict) {
  if (IsFinding(verdict) || verdict == Verdict::kHarnessError)
    return Paint(Name(verdict), Tone::kBad);
  return Paint(Name(verdict),
               verdict == Verdict::kPass ? Tone::kGood : Tone::kDoubtful);
}

std::string Describe(const Environment& environment) {
  return absl::StrCat(
      "cuDNN ", environment.cudnn,
      environment.cudnn_config == "jit" ? " JIT-only (" : " (",
      environment.cudnn_path, "), frontend ", environment.frontend, ", ",
      environment.mlir.empty() ? ""
                               : absl::StrCat("MLIR ", environment.mlir, " (",
                                              environment.mlir_source, "), "),
      environment.gpu.empty() ? "no GPU" : environment.gpu,
      environment.planned_for.empty() ? "" : ", planning for the ",
      environment.planned_for);
}

absl::Status PrepareWorker(WorkerOptions& worker, int gpus) {
  TS_ASSIGN_OR_RETURN(worker.cudnn, ResolveCudnn(worker.cudnn));
  if (!worker.frontend.empty())
    TS_RETURN_IF_ERROR(ChooseFrontend(worker.frontend));
  if (gpus == 1) return absl::OkStatus();
  TS_ASSIGN_OR_RETURN(worker.gpus, ChooseGpus(worker, gpus));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<WorkerClient>> OpenWorker(
    const EngineArguments& arguments, bool with_mlir) {
  TS_ASSIGN_OR_RETURN(auto worker, WorkerClient::Open(arguments.worker));
  if (const absl::Status status =
          with_mlir ? worker->For(Target::kMlir).status() : absl::OkStatus();
      !absl::IsNotFound(status))
    TS_RETURN_IF_ERROR(status);
  const Environment& environment = worker->environment();
  for (const std::string& warning : environment.warnings)
    std::cerr << "tensorsift: warning: " << warning << "\n";
  if (environment.gpu.empty() &&
      (arguments.require_gpu || arguments.worker.sanitizer)) {
    return absl::FailedPreconditionError(
        absl::StrCat("there is no GPU, and ",
                     arguments.require_gpu ? "--require-gpu" : "--sanitizer",
                     " asks for one"));
  }
  return worker;
}

std::string ProgramName() { return ShellWord(program_invocation_name); }

}  // namespace tensorsift
