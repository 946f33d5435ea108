// Implements the pool of workers, with one thread for each worker.

#include "fuzz/worker/pool.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace tensorsift::worker {

absl::Status RunOnWorkers(WorkerClient& first, const WorkerOptions& options,
                          int jobs, size_t count,
                          absl::FunctionRef<void(WorkerClient&, size_t)> run,
                          absl::FunctionRef<void(size_t)> deliver) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::vector<bool> done(count);
  size_t delivered = 0;
  absl::Status status;
  const auto work = [&](WorkerClient& worker) {
    for (size_t index = next++; index < count; index = next++) {
      run(worker, index);
      const std::scoped_lock lock(mutex);
      done[index] = true;
      while (delivered < count && done[delivered]) deliver(delivered++);
    }
  };
  if (first.environment().gpu_is_exclusive) jobs = 1;
  const bool has_gpu = !first.environment().gpu.empty();
  std::vector<std::thread> threads;
  for (size_t i = 1; i < std::min<size_t>(jobs, count); ++i) {
    threads.emplace_back([&] {
      auto worker = WorkerClient::Open(options);
      // A worker without the GPU would only plan its cases, and not execute
      // them.
      if (worker.ok() && has_gpu && (*worker)->environment().gpu.empty())
        worker = absl::InternalError("a further worker found no GPU");
      if (worker.ok()) work(**worker);
      const std::scoped_lock lock(mutex);
      status.Update(worker.status());
    });
  }
  work(first);
  for (std::thread& thread : threads) thread.join();
  return status;
}

}  // namespace tensorsift::worker
