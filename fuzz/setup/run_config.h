// The settings that every command which runs cases shares, and the steps from
// those settings to an open worker.

#ifndef TENSORSIFT_FUZZ_SETUP_RUN_CONFIG_H_
#define TENSORSIFT_FUZZ_SETUP_RUN_CONFIG_H_

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/store/known_issue_files.h"
#include "fuzz/worker/client.h"

namespace tensorsift::setup {

struct RunConfig {
  worker::WorkerOptions worker;
  int jobs = 1;  // How many workers run at once.
  int gpus = 1;  // How many GPUs the workers are spread over, or kAllGpus.
  bool require_gpu = false;
  // Whether invalid graphs and known issues are kept from the library.
  bool guarded = false;
  std::vector<sys::Path> known_issue_files;  // The user's own.

  absl::StatusOr<KnownIssues> LoadKnownIssues(bool built_in = true) const {
    return tensorsift::store::LoadKnownIssues(built_in, known_issue_files);
  }
};

// Replaces what the user typed in `config.worker` with what a worker needs: the
// folder of the cuDNN, the name of the frontend and the list of GPUs. This may
// download a release of cuDNN, and in a checkout it may build a worker. Call it
// once, before any thread starts.
absl::Status PrepareWorkers(RunConfig& config);

// Starts cuDNN's worker and prints its warnings. It also starts the worker of
// each of `libraries` that is installed. Fails if the config needs a GPU and
// there is none.
absl::StatusOr<std::unique_ptr<worker::WorkerClient>> OpenWorker(
    const RunConfig& config,
    const std::set<Library>& libraries = {Library::kMlir});

// Returns text such as "cuDNN 9.19.0 (/usr/lib), frontend 1.23.0, NVIDIA H200".
std::string Describe(const Environment& environment);
// Prints that text to standard error, followed by `without_gpu` if there is no
// GPU.
void AnnounceEnvironment(const Environment& environment,
                         const char* without_gpu);

}  // namespace tensorsift::setup

#endif  // TENSORSIFT_FUZZ_SETUP_RUN_CONFIG_H_
