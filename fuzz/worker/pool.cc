// Implements the pool of workers, with one thread for each worker.

#include "fuzz/worker/pool.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <numeric>
#include <semaphore>
#include <tuple>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/clock.h"

namespace tensorsift::worker {

namespace {

// Returns whether one more job would end a list sooner, judging by the pace at
// which its tasks have been taken since `start`.
bool IsWorthAnotherWorker(size_t taken, size_t count, absl::Time start) {
  // A worker needs this long to start and to load cuDNN's libraries.
  constexpr absl::Duration kStart = absl::Milliseconds(1500);
  return taken < count &&
         (sys::MonotonicNow() - start) * static_cast<double>(count - taken) >
             kStart * static_cast<double>(taken);
}

}  // namespace

WorkerPool::~WorkerPool() {
  // The driver takes a while to let a process end, so they end side by side.
  std::vector<std::future<void>> endings;
  endings.reserve(idle_.size());
  for (std::unique_ptr<WorkerClient>& worker : idle_)
    endings.push_back(std::async(std::launch::async, [&] { worker.reset(); }));
}

int WorkerPool::idle_count() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(idle_.size());
}

absl::StatusOr<std::unique_ptr<WorkerClient>> WorkerPool::Take(
    absl::FunctionRef<bool()> is_needed) {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<WorkerClient> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }
  if (first_.environment().gpu.empty()) return WorkerClient::Open(options_);
  // The driver shares its time among all the contexts that it is making, so
  // workers that start together are all ready last. Three at once keep it busy.
  static std::counting_semaphore<> turns(3);
  const bool has_waited = !turns.try_acquire();
  if (has_waited) turns.acquire();
  const absl::Cleanup end_turn = [] { turns.release(); };
  if (has_waited && !is_needed()) return nullptr;
  TS_ASSIGN_OR_RETURN(auto worker, WorkerClient::Open(options_));
  // A worker without the GPU would only plan its cases, and not execute them.
  if (worker->environment().gpu.empty())
    return absl::InternalError("a further worker found no GPU");
  return worker;
}

void WorkerPool::Keep(std::unique_ptr<WorkerClient> worker) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(worker));
}

absl::Status RunOnWorkers(const std::vector<TaskList>& lists, int jobs) {
  const absl::Time start = sys::MonotonicNow();
  std::vector<std::atomic<size_t>> next(lists.size());
  const auto work = [&](size_t list, WorkerClient& worker) {
    for (size_t index = next[list]++; index < lists[list].count;
         index = next[list]++)
      lists[list].run(worker, index);
  };
  size_t tasks = 0;
  for (const TaskList& list : lists) tasks += list.count;
  const size_t threads = std::min<size_t>(
      lists.front().pool->first().environment().gpu_is_exclusive ? 1 : jobs,
      tasks);
  const auto work_on_further_workers = [&](size_t thread) {
    std::unique_ptr<WorkerClient> worker;
    const TaskList* last = nullptr;
    for (size_t turn = 0; turn < lists.size(); ++turn) {
      const size_t list = (thread + turn) % lists.size();
      const size_t count = lists[list].count;
      if (turn == 0 ? thread / lists.size() >= count
                    : !IsWorthAnotherWorker(next[list], count, start))
        continue;
      // A job has one worker at a time, which bounds its memory.
      worker.reset();
      last = &lists[list];
      TS_ASSIGN_OR_RETURN(worker,
                          last->pool->Take([&] { return next[list] < count; }));
      if (worker != nullptr) work(list, *worker);
    }
    if (worker != nullptr && last->keeps_workers)
      last->pool->Keep(std::move(worker));
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> others;
  for (size_t i = 1; i < threads; ++i)
    others.push_back(
        std::async(std::launch::async, work_on_further_workers, i));
  for (size_t list = 0; list < lists.size(); ++list) {
    WorkerClient& first = lists[list].pool->first();
    work(list, first);
    // A process takes a while to end, which it does best beside the other jobs.
    if (threads > 1 && !lists[list].keeps_workers) first.RestartOnNextCall();
  }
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
  WorkerPool pool(first, options);
  return RunOnWorkers({{&pool, count, run_and_deliver}}, jobs);
}

}  // namespace tensorsift::worker
