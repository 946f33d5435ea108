// Starts the workers of a command all at once. The driver makes several CUDA
// contexts in little more time than one, so no job should wait until the first
// worker has answered.

#ifndef TENSORSIFT_FUZZ_WORKER_EARLY_WORKERS_H_
#define TENSORSIFT_FUZZ_WORKER_EARLY_WORKERS_H_

#include <memory>
#include <mutex>
#include <vector>

#include "fuzz/system/process.h"
#include "fuzz/worker/options.h"

namespace tensorsift::worker {

// Processes that were started ahead of the connections that will take them.
// They die with the thread that made this object. The methods are thread-safe.
class EarlyWorkers {
 public:
  // Starts `count` processes. An error is left for the connections to meet and
  // report. None is started for several GPUs, which are dealt to connections.
  EarlyWorkers(const WorkerOptions& options, size_t count);

  // Returns a process that runs this command, or null if none is left.
  std::unique_ptr<sys::Process> Take(const sys::Command& command);
  // Ends the processes that nobody has taken.
  void EndTheRest();

 private:
  std::mutex mutex_;
  sys::Command command_;
  std::vector<std::unique_ptr<sys::Process>> processes_;
};

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_EARLY_WORKERS_H_
