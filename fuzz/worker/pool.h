#ifndef TENSORSIFT_FUZZ_WORKER_POOL_H_
#define TENSORSIFT_FUZZ_WORKER_POOL_H_

#include <cstddef>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "fuzz/worker/client.h"

namespace tensorsift {

// Calls `run` for each index below `count`, on up to `jobs` workers at once, of
// which `first` is one. A GPU in exclusive-process mode gets that one alone.
// `deliver` follows for each index in order, one at a time. Fails when a
// further worker would not start; the others then do its share.
absl::Status RunOnWorkers(WorkerClient& first, const WorkerOptions& options,
                          int jobs, size_t count,
                          absl::FunctionRef<void(WorkerClient&, size_t)> run,
                          absl::FunctionRef<void(size_t)> deliver);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_POOL_H_
