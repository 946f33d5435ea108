#include "fuzz/cli/frontend_choice.h"

#include <cstdlib>
#include <iostream>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/platform.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift {
namespace {

absl::Status BuildWorker(const std::string& name, const Path& folder) {
  const Path script = InstallationFolder() / "../scripts/frontend";
  if (!Exists(script)) {
    if (Exists(WorkerWith(name))) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "this installation has no worker for that frontend, and only a "
        "checkout can build one");
  }
  if (!Exists(WorkerWith(name)))
    std::cerr << "Building a worker for that frontend. It takes some minutes, "
                 "once.\n";
  Command command = {.arguments = {script, name}};
  if (!folder.empty()) command.arguments.push_back(folder);
  TS_ASSIGN_OR_RETURN(const auto process, Process::Start(command));
  const Exit exit = process->Stop(absl::Hours(2));
  if (exit.IsSuccess()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "no worker could be built for that frontend:\n", process->Output()));
}

}  // namespace

absl::Status ChooseFrontend(const std::string& version_or_folder) {
  std::string name;
  Path folder;
  if (Exists(Path(version_or_folder) / "include/cudnn_frontend.h")) {
    folder = std::filesystem::canonical(version_or_folder);
    name = absl::StrCat("folder", absl::Hex(std::filesystem::hash_value(folder),
                                            absl::kZeroPad16));
  } else if (const auto version = ParseVersion(version_or_folder)) {
    name = FrontendNamed(absl::StrJoin(*version, "."));
  } else {
    return absl::InvalidArgumentError(
        absl::StrCat("--frontend: '", version_or_folder,
                     "' is neither a version such as 1.23 nor a folder with "
                     "include/cudnn_frontend.h"));
  }
  if (name != kPinnedFrontend) TS_RETURN_IF_ERROR(BuildWorker(name, folder));
  setenv(kFrontendVariable, name.c_str(), /*replace=*/1);
  return absl::OkStatus();
}

}  // namespace tensorsift
