// Chooses the GPUs over which the option --gpus spreads the workers.

#ifndef TENSORSIFT_FUZZ_WORKER_GPUS_H_
#define TENSORSIFT_FUZZ_WORKER_GPUS_H_

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/worker/client.h"

namespace tensorsift::worker {

// The `count` that asks ChooseGpus for every visible GPU.
inline constexpr int kAllGpus = 0;

// Returns the first `count` GPUs that this process may see, as entries of
// CUDA_VISIBLE_DEVICES. Fails if there are fewer, or if they are not all of one
// model, since a finding from one model might not repeat on another.
absl::StatusOr<std::vector<std::string>> ChooseGpus(WorkerOptions options,
                                                    int count);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_GPUS_H_
