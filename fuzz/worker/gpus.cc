// Finds the usable GPUs by starting a worker on each and asking for its model.

#include "fuzz/worker/gpus.h"

#include <cstdlib>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/status_macros.h"

namespace tensorsift::worker {

absl::StatusOr<std::vector<std::string>> ChooseGpus(WorkerOptions options,
                                                    int count) {
  constexpr int kMostGpus = 64;
  std::vector<std::string> visible;
  if (const char* list = std::getenv(kVisibleDevices)) {
    visible = absl::StrSplit(list, ',', absl::SkipWhitespace());
  } else {
    for (int i = 0; i < kMostGpus; ++i) visible.push_back(absl::StrCat(i));
  }
  std::vector<std::string> chosen;
  std::string model;
  for (const std::string& entry : visible) {
    if (count != kAllGpus && std::ssize(chosen) == count) break;
    options.variables[kVisibleDevices] = entry;
    TS_ASSIGN_OR_RETURN(const auto worker, WorkerClient::Open(options));
    const std::string& found = worker->environment().gpu;
    // Stop at the first entry that names no GPU, as CUDA itself does.
    if (found.empty()) break;
    if (!chosen.empty() && found != model)
      return absl::FailedPreconditionError(absl::StrCat(
          "--gpus needs GPUs of one model, and there are ", model, " and ",
          found, "; choose among them with ", kVisibleDevices));
    model = found;
    chosen.push_back(entry);
  }
  if (std::ssize(chosen) < count)
    return absl::FailedPreconditionError(absl::StrCat(
        "--gpus asks for ", count, ", and ", chosen.size(), " can be seen"));
  return chosen;
}

}  // namespace tensorsift::worker
