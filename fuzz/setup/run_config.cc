// Resolves the cuDNN, the frontend and the GPUs that a user names, and opens
// the first worker of a command.

#include "fuzz/setup/run_config.h"

#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/status_macros.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/system/process.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/frontends.h"
#include "fuzz/worker/gpus.h"

namespace tensorsift::setup {
namespace {

// In a checkout, builds the worker for a frontend if it is missing or out of
// date. An installation can only check that it has the worker.
absl::Status BuildWorker(const std::string& name, const sys::Path& folder) {
  const sys::Path script = sys::InstallationFolder() / "../scripts/frontend";
  if (!sys::Exists(script)) {
    if (sys::Exists(worker::WorkerWith(name))) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "this installation has no worker for that frontend, and only a "
        "checkout can build one");
  }
  if (!sys::Exists(worker::WorkerWith(name)))
    std::cerr << "Building a worker for that frontend. It takes some minutes, "
                 "once.\n";
  sys::Command command = {.arguments = {script, name}};
  if (!folder.empty()) command.arguments.push_back(folder);
  TS_ASSIGN_OR_RETURN(const auto process, sys::Process::Start(command));
  const sys::Exit exit = process->Stop(absl::Hours(2));
  if (exit.IsSuccess()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "no worker could be built for that frontend:\n", process->Output()));
}

// Returns the name of the frontend that --frontend means, which is a release or
// a folder with its headers.
absl::StatusOr<std::string> ResolveFrontend(
    const std::string& version_or_folder) {
  std::string name;
  sys::Path folder;
  if (sys::Exists(sys::Path(version_or_folder) / "include/cudnn_frontend.h")) {
    folder = std::filesystem::canonical(version_or_folder);
    name = absl::StrCat("folder", absl::Hex(std::filesystem::hash_value(folder),
                                            absl::kZeroPad16));
  } else if (const auto version = ParseVersion(version_or_folder)) {
    name = worker::FrontendNamed(absl::StrJoin(*version, "."));
  } else {
    return absl::InvalidArgumentError(
        absl::StrCat("--frontend: '", version_or_folder,
                     "' is neither a version such as 1.23 nor a folder with "
                     "include/cudnn_frontend.h"));
  }
  if (name != worker::kPinnedFrontend)
    TS_RETURN_IF_ERROR(BuildWorker(name, folder));
  return name;
}

}  // namespace

absl::Status PrepareWorkers(RunConfig& config) {
  worker::WorkerOptions& worker = config.worker;
  TS_ASSIGN_OR_RETURN(worker.cudnn, releases::ResolveCudnn(worker.cudnn));
  if (!worker.frontend.empty()) {
    TS_ASSIGN_OR_RETURN(worker.frontend, ResolveFrontend(worker.frontend));
  }
  if (config.gpus == 1) return absl::OkStatus();
  TS_ASSIGN_OR_RETURN(worker.gpus, worker::ChooseGpus(worker, config.gpus));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<worker::WorkerClient>> OpenWorker(
    const RunConfig& config, const std::set<Library>& libraries) {
  TS_ASSIGN_OR_RETURN(auto worker, worker::WorkerClient::Open(config.worker));
  for (Library library : libraries) {
    if (const absl::Status status = worker->For(library).status();
        !absl::IsNotFound(status))
      TS_RETURN_IF_ERROR(status);
  }
  const Environment& environment = worker->environment();
  for (const std::string& warning : environment.warnings)
    sys::PrintWarning(warning);
  if (environment.gpu.empty() &&
      (config.require_gpu || config.worker.sanitizer)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "there is no GPU, and ",
        config.require_gpu ? "--require-gpu" : "--sanitizer", " asks for one"));
  }
  return worker;
}

std::string Describe(const Environment& environment) {
  return absl::StrCat(
      environment.CudnnRelease(), " (", environment.cudnn_path, "), frontend ",
      environment.frontend, ", ",
      environment.mlir.empty() ? ""
                               : absl::StrCat("MLIR ", environment.mlir, " (",
                                              environment.mlir_source, "), "),
      environment.gpu.empty() ? "no GPU" : environment.gpu,
      environment.planned_for.empty() ? "" : ", planning for the ",
      environment.planned_for);
}

void AnnounceEnvironment(const Environment& environment,
                         const char* without_gpu) {
  std::cerr << Describe(environment)
            << (environment.gpu.empty() ? without_gpu : "") << "\n";
}

}  // namespace tensorsift::setup
