// Owns a worker's process: it starts the process, exchanges messages with it,
// and explains its death.

#ifndef TENSORSIFT_FUZZ_WORKER_CONNECTION_H_
#define TENSORSIFT_FUZZ_WORKER_CONNECTION_H_

#include <cstdint>
#include <memory>
#include <utility>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/graph/executor.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/options.h"
#include "fuzz/worker/time_spent.h"

namespace tensorsift::worker {

// What the processes of one connection have used so far.
struct ResourceUse {
  int64_t starts = 0;  // How many processes have been started.
  // The most memory that the latest process, and any process, has had resident.
  int64_t resident_bytes = 0;
  int64_t peak_bytes = 0;
  // The time spent inside cuDNN, NVRTC and CUDA. A call during which the
  // process dies is not counted.
  double library_seconds = 0;
};

// Runs one worker process at a time, and knows nothing about graphs or plans.
class Connection {
 public:
  // The options must outlive the connection.
  explicit Connection(const WorkerOptions& options) : options_(options) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Starts a process, with up to three attempts.
  absl::Status Start();
  void End();
  bool is_running() const { return process_ != nullptr; }

  // Sends one request to the running process, and waits for the reply. The
  // process is ended if it misses the deadline, or reports an error that may
  // have damaged it.
  absl::StatusOr<sys::Message> Exchange(const sys::Message& request,
                                        absl::Duration deadline);

  // These two return what the first process reported when it started.
  const Environment& environment() const { return environment_; }
  bool has_checker() const { return has_checker_; }
  // Whether the process used the CPU for most of the last deadline that it
  // missed, which shows that other processes did not starve it.
  bool was_busy_at_hang() const { return was_busy_at_hang_; }
  const ResourceUse& use() const { return use_; }
  // Returns the time spent waiting for processes since this was last called.
  TimeSpent TakeTimeSpent() { return std::exchange(time_spent_, {}); }

 private:
  // Makes one attempt to start a process. Fails as unavailable, which is worth
  // a retry, if the process ran but could not open its executor or the GPU.
  absl::Status StartOnce();
  // Receives a message, checking for cancellation while it waits.
  absl::StatusOr<sys::Message> Await(absl::Time deadline);
  // Records the resource use that a reply reports, and returns the reply or the
  // error in it. An error that may have damaged the worker also ends it.
  absl::StatusOr<sys::Message> HandleReply(sys::Message reply);
  // Collects a worker that has died, and returns kCrashed with its stack, or a
  // harness error if the library is not to blame.
  absl::Status ExplainDeath();
  // Adds the time from `since` until now to the total of an activity.
  void RecordTime(Activity activity, absl::Time since);

  const WorkerOptions& options_;
  std::unique_ptr<sys::Process> process_;  // Null while no worker is running.
  // With `keeps_spare`, the next worker and the killed one that is exiting.
  std::unique_ptr<sys::Process> spare_;
  std::unique_ptr<sys::Process> exiting_;
  Environment environment_;
  bool has_checker_ = false;
  bool was_busy_at_hang_ = false;
  ResourceUse use_;
  double earlier_library_seconds_ = 0;  // Of the processes that have ended.
  TimeSpent time_spent_{};
};

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_CONNECTION_H_
