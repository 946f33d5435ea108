// Runs a list of tasks on several workers at once, and delivers their results
// in order.

#ifndef TENSORSIFT_FUZZ_WORKER_POOL_H_
#define TENSORSIFT_FUZZ_WORKER_POOL_H_

#include <cstddef>
#include <functional>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "fuzz/worker/client.h"

namespace tensorsift::worker {

// Calls `run` for each index below `count`, on up to `jobs` workers at once.
// One of them is `first`, and the others are opened with `options`, except on a
// GPU in exclusive-process mode. `deliver` is called for each finished index in
// ascending order, never concurrently. If a further worker does not start, the
// others do its share and the error is returned at the end. If `costs` has
// one for each task, costly tasks start before their neighbours.
absl::Status RunOnWorkers(
    WorkerClient& first, const WorkerOptions& options, int jobs, size_t count,
    absl::FunctionRef<void(WorkerClient&, size_t)> run,
    absl::FunctionRef<void(size_t)> deliver = [](size_t) {},
    const std::vector<double>& costs = {});

// The arguments of RunOnWorkers, for the tasks of one library.
struct TaskList {
  WorkerClient* first;
  const WorkerOptions* options;
  size_t count;
  std::function<void(WorkerClient&, size_t)> run;
};

// Runs the lists side by side. The jobs begin on the lists in rotation, and a
// job that finds its list empty goes on to another that has enough left.
absl::Status RunOnWorkers(const std::vector<TaskList>& lists, int jobs);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_POOL_H_
