// Runs a finding's PyTorch reproducer and turns its output into a sentence for
// the report.

#include "fuzz/triage/pytorch.h"

#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "fuzz/reproducer/of_failure.h"
#include "fuzz/reproducer/reproducer.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/scratch_folder.h"

namespace tensorsift::triage {
namespace {

// Runs a Python program and returns its output, or an empty string if it could
// not be started.
std::string RunPython(const std::string& program,
                      const worker::WorkerOptions& worker) {
  const sys::ScratchFolder scratch;
  const sys::Path file = scratch.path() / "repro_torch.py";
  if (!sys::WriteFile(file, program).ok()) return "";
  auto variables = worker::CudnnVariables(worker.cudnn)
                       .value_or(std::map<std::string, std::string>());
  // The C++ runtime that is preloaded for a worker may be too old for PyTorch.
  variables.erase("LD_PRELOAD");
  const auto process =
      sys::Process::Start({{sys::FindProgram("python3"), file}, variables});
  if (!process.ok()) return "";
  // The program sends no message, so this waits until it exits or the time is
  // up.
  (*process)
      ->channel()
      .Receive(sys::MonotonicNow() + absl::Seconds(20))
      .IgnoreError();
  (*process)->Stop(absl::Seconds(1));
  return (*process)->Output();
}

}  // namespace

std::string DescribePytorchResult(const Finding& finding,
                                  const worker::WorkerOptions& worker,
                                  bool may_run) {
  const Case& failing = finding.failure.failing;
  const absl::StatusOr<std::string> program =
      reproducer::WriteTorchReproducer(failing);
  if (!program.ok())
    return absl::StrCat(
        "PyTorch is not known to reach it: ", program.status().message(), ".");
  if (!reproducer::TorchUsesCudnnFor(failing.graph))
    return "PyTorch does not reach it: it has kernels of its own for these "
           "ops.";
  std::string versions;
  const std::string output = may_run && !finding.environment.gpu.empty()
                                 ? RunPython(*program, worker)
                                 : "";
  for (absl::string_view line : absl::StrSplit(output, '\n')) {
    if (absl::StartsWith(line, "PyTorch ")) versions = std::string(line);
    if (absl::StartsWith(line, "WRONG: "))
      return absl::StrCat("PyTorch reaches it: repro_torch.py fails with ",
                          versions, ".");
    if (!absl::StartsWith(line, "OK: ")) continue;
    if (reproducer::TorchReproducerCanSee(finding.failure))
      return absl::StrCat(
          "PyTorch did not reach it: repro_torch.py passes with ", versions,
          ".");
    return absl::StrCat(
        "Whether PyTorch reaches it is open: repro_torch.py passes with ",
        versions, ", but it could not have seen this failure.");
  }
  return "Whether PyTorch reaches it is open: repro_torch.py tells, and has "
         "not run to its end.";
}

}  // namespace tensorsift::triage
