// Runs a list of tasks on several workers at once, and delivers their results
// in order.

#ifndef TENSORSIFT_FUZZ_WORKER_POOL_H_
#define TENSORSIFT_FUZZ_WORKER_POOL_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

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

// The workers of one library: a first one, and the further ones that no job is
// using. The methods are thread-safe.
class WorkerPool {
 public:
  // `first` must have been opened with `options`, and must outlive the pool.
  WorkerPool(WorkerClient& first, WorkerOptions options)
      : first_(first), options_(std::move(options)) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  WorkerClient& first() const { return first_; }
  const WorkerOptions& options() const { return options_; }
  int idle_count() const;

  // Returns an idle worker, or else opens one. That may mean waiting for a
  // turn, and the result is null if the worker is no longer needed by then.
  absl::StatusOr<std::unique_ptr<WorkerClient>> Take(
      absl::FunctionRef<bool()> is_needed = [] { return true; });
  // Keeps a worker for a later Take.
  void Keep(std::unique_ptr<WorkerClient> worker);

 private:
  WorkerClient& first_;
  const WorkerOptions options_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<WorkerClient>> idle_;
};

// The tasks of one library.
struct TaskList {
  WorkerPool* pool;
  size_t count;
  std::function<void(WorkerClient&, size_t)> run;
  // Whether each job leaves its last worker in the pool, for later tasks.
  bool keeps_workers = false;
};

// Runs the lists side by side. The jobs begin on the lists in rotation, and a
// job that finds its list empty goes on to another that has enough left.
absl::Status RunOnWorkers(const std::vector<TaskList>& lists, int jobs);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_POOL_H_
