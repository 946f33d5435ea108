// Builds the command of cuDNN's worker and of MLIR's, with or without
// compute-sanitizer.

#include "fuzz/worker/command.h"

#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/worker/frontends.h"
#include "fuzz/worker/library_folder.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::worker {

namespace {

absl::StatusOr<std::vector<std::string>> MlirCommand(
    const WorkerOptions& options) {
  using Arguments = std::vector<std::string>;
  const sys::Path linked =
      sys::InstallationFolder() / "bin/tensorsift_mlir_worker";
  const sys::Path unlinked =
      sys::InstallationFolder() / "bin/tensorsift_ptx_worker";
  const sys::Path shipped =
      sys::InstallationFolder() / "share/tensorsift/kernels";
  const std::string keep = "--keep=" + options.keep_kernels.string();
  if (!options.mlir_opt.empty())
    return Arguments{unlinked, "--mlir-opt=" + options.mlir_opt.string(), keep};
  if (!options.kernels.empty())
    return Arguments{unlinked, "--kernels=" + options.kernels.string()};
  if (sys::Exists(linked)) return Arguments{linked, keep};
  if (options.keep_kernels.empty() && sys::Exists(shipped / kKernelIndex))
    return Arguments{unlinked, "--kernels=" + shipped.string()};
  return absl::NotFoundError(
      "this build has no MLIR engine; --mlir-opt gives it one");
}

// Sets a variable for the worker, unless the user or the options have set it.
void SetDefault(const char* name, const std::string& value,
                sys::Command& command) {
  if (sys::GetVariable(name).empty())
    command.variables.try_emplace(name, value);
}

}  // namespace

absl::StatusOr<std::map<std::string, std::string>> VariablesFor(
    const WorkerOptions& options) {
  TS_ASSIGN_OR_RETURN(auto variables, CudnnVariables(options.cudnn));
  variables.insert(options.variables.begin(), options.variables.end());
  if (!options.frontend.empty())
    variables[kFrontendVariable] = options.frontend;
  if (options.gpu_profile != nullptr) {
    variables[kGpuProfileVariable] = options.gpu_profile->name;
    variables[kVisibleDevices] = "";
  }
  if (options.no_compile) variables[kNoCompileVariable] = "1";
  return variables;
}

absl::StatusOr<sys::Command> CommandOf(const WorkerOptions& options) {
  sys::Command command{.arguments = options.command};
  if (options.library == Library::kMlir && command.arguments.empty()) {
    TS_ASSIGN_OR_RETURN(command.arguments, MlirCommand(options));
  }
  if (command.arguments.empty()) {
    command.arguments = {
        WorkerWith(FrontendFor(options.cudnn, options.frontend))};
    if (options.name_kernels && !options.sanitizer)
      command.arguments.emplace_back(kNameKernelsFlag);
  }
  if (options.sanitizer) {
    const sys::Path sanitizer = sys::FindProgram("compute-sanitizer");
    if (sanitizer.empty())
      return absl::NotFoundError(
          "compute-sanitizer is not installed, or not on PATH");
    command.arguments.insert(
        command.arguments.begin(),
        {sanitizer, "--tool=memcheck", "--report-api-errors=no",
         "--show-backtrace=no", "--print-limit=3"});
  }
  TS_ASSIGN_OR_RETURN(command.variables, VariablesFor(options));
  // NVRTC keeps compiled kernels in the driver's cache. The workers get a cache
  // of their own, with the driver's highest limit, because a night's kernels
  // would push those of the user's programs out of the usual one.
  if (const sys::Path cache = sys::CacheRoot() / "kernels";
      sys::MakeFolder(cache).ok())
    SetDefault(kKernelCacheVariable, cache, command);
  SetDefault("CUDA_CACHE_MAXSIZE", absl::StrCat(UINT32_MAX), command);
  // Most of the time of making a context goes into its 16 queues. A worker
  // needs separate ones only for its few streams, so that one can overtake
  // another.
  SetDefault("CUDA_DEVICE_MAX_CONNECTIONS", "4", command);
  SetDefault("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "1", command);
  return command;
}

absl::Status CheckLoadedLibrary(const WorkerOptions& options,
                                const Environment& found) {
  if (options.library != Library::kCudnn || options.cudnn.empty() ||
      LibraryFolder(options.cudnn).value_or("") == found.cudnn_path)
    return absl::OkStatus();
  return absl::InternalError(absl::StrCat("cuDNN was loaded from ",
                                          found.cudnn_path, ", not from ",
                                          options.cudnn.string()));
}

}  // namespace tensorsift::worker
