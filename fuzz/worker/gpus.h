#ifndef TENSORSIFT_FUZZ_WORKER_GPUS_H_
#define TENSORSIFT_FUZZ_WORKER_GPUS_H_

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/worker/client.h"

namespace tensorsift {

inline constexpr int kAllGpus = 0;

// The first `count` GPUs that this process may see, as entries of
// CUDA_VISIBLE_DEVICES. A worker is started on each. They must be of one model,
// or a finding from one might not repeat on another.
absl::StatusOr<std::vector<std::string>> ChooseGpus(WorkerOptions options,
                                                    int count);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_GPUS_H_
