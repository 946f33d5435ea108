// Implements the pool of workers, with one thread for each worker.

#include "fuzz/worker/pool.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <numeric>
#include <tuple>
#include <vector>

namespace tensorsift::worker {

absl::Status RunOnWorkers(const std::vector<TaskList>& lists, int jobs) {
  std::vector<std::atomic<size_t>> next(lists.size());
  const auto work = [&](size_t list, WorkerClient& worker) {
    for (size_t index = next[list]++; index < lists[list].count;
         index = next[list]++)
      lists[list].run(worker, index);
  };
  const Environment& environment = lists.front().first->environment();
  const bool has_gpu = !environment.gpu.empty();
  size_t tasks = 0;
  for (const TaskList& list : lists) tasks += list.count;
  const size_t threads =
      std::min<size_t>(environment.gpu_is_exclusive ? 1 : jobs, tasks);
  const auto work_on_further_workers = [&](size_t thread) {
    for (size_t turn = 0; turn < lists.size(); ++turn) {
      const size_t list = (thread + turn) % lists.size();
      // The list's own jobs finish a few tasks sooner than a worker starts.
      if (turn == 0 ? thread / lists.size() >= lists[list].count
                    : next[list] + threads >= lists[list].count)
        continue;
      const auto worker = WorkerClient::Open(*lists[list].options);
      if (!worker.ok()) return worker.status();
      // A worker without the GPU would only plan its cases, and not execute
      // them.
      if (has_gpu && (*worker)->environment().gpu.empty())
        return absl::InternalError("a further worker found no GPU");
      work(list, **worker);
    }
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> others;
  for (size_t i = 1; i < threads; ++i)
    others.push_back(
        std::async(std::launch::async, work_on_further_workers, i));
  for (size_t list = 0; list < lists.size(); ++list)
    work(list, *lists[list].first);
  absl::Status status;
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

absl::Status RunOnWorkers(WorkerClient& first, const WorkerOptions& options,
                          int jobs, size_t count,
                          absl::FunctionRef<void(WorkerClient&, size_t)> run,
                          absl::FunctionRef<void(size_t)> deliver,
                          const std::vector<double>& costs) {
  // A long task that starts last keeps the command waiting. Tasks change places
  // only within a window, so that results keep coming during a long run.
  const size_t window = 16 * static_cast<size_t>(jobs);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (!costs.empty() && jobs > 1)
    std::ranges::sort(order, {}, [&](size_t index) {
      return std::tuple(index / window, -costs[index], index);
    });
  std::mutex mutex;
  std::vector<bool> done(count);
  size_t delivered = 0;
  const auto run_and_deliver = [&](WorkerClient& worker, size_t turn) {
    const size_t index = order[turn];
    run(worker, index);
    const std::scoped_lock lock(mutex);
    done[index] = true;
    while (delivered < count && done[delivered]) deliver(delivered++);
  };
  return RunOnWorkers({{&first, &options, count, run_and_deliver}}, jobs);
}

}  // namespace tensorsift::worker
