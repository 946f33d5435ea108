// The parent's side of a worker: an executor that forwards each call to a child
// process, and replaces that process after a crash, a GPU fault or a hang.

#ifndef TENSORSIFT_FUZZ_WORKER_CLIENT_H_
#define TENSORSIFT_FUZZ_WORKER_CLIENT_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/graph/executor.h"
#include "fuzz/judge/plan_check.h"
#include "fuzz/system/files.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/library_folder.h"
#include "fuzz/worker/time_spent.h"

namespace tensorsift::worker {

// Which worker to start, and how patiently to treat it.
struct WorkerOptions {
  // The program and its arguments. If empty, the worker of this installation
  // that suits the other options is used.
  std::vector<std::string> command;
  sys::Path cudnn;  // A folder with the cuDNN to load. Empty for the default.
  bool sanitizer = false;  // Whether to run under compute-sanitizer.
  // Whether results list the names of the kernels that each plan launched. This
  // is ignored under compute-sanitizer.
  bool name_kernels = false;
  absl::Duration plan_deadline = absl::Seconds(30);
  absl::Duration build_deadline = absl::Seconds(120);
  absl::Duration execute_deadline = absl::Seconds(8);
  // Extra time for the first attempt at an execution; the retry gets none.
  // Faults in other processes can stall the GPU for longer than the deadline,
  // and restarting the worker would only prolong the stall.
  absl::Duration execute_grace;
  // Variables to add to the worker's environment.
  std::map<std::string, std::string> variables;
  // Entries of CUDA_VISIBLE_DEVICES, which are dealt to new clients in
  // rotation. If there are none, every worker uses the first visible GPU.
  std::vector<std::string> gpus;
  // Whether to restart the worker right after a GPU fault or a hang. If the
  // restart fails, the GPU is to blame rather than the plan, and the call fails
  // as a harness error.
  bool check_gpu_after_fault = true;
  // Whether to keep a spare process started in the background, and to let a
  // killed process exit there. The driver takes a second or more for each start
  // and each exit.
  bool keeps_spare = false;
  // Whether a call that misses its deadline is tried once more before it counts
  // as a hang.
  bool retries_hangs = true;
  // Once another thread sets this flag, calls fail as cancelled. May be null.
  const std::atomic<bool>* cancelled = nullptr;

  Library library = Library::kCudnn;
  // Where MLIR's kernels come from: an mlir-opt to run, or a folder of stored
  // kernels. If both are empty, the MLIR that the build found is used, or else
  // the stored kernels of the installation.
  sys::Path mlir_opt;
  sys::Path kernels;
  sys::Path keep_kernels;  // A folder that gets each kernel that is compiled.

  // The frontend's name, or empty for the one that suits the cuDNN.
  // PrepareWorkers derives it from the value of --frontend.
  std::string frontend;

  bool IsCancelled() const { return cancelled != nullptr && *cancelled; }
};

inline constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

// The file that describes a folder of stored kernels, and marks it as one.
inline constexpr const char* kKernelIndex = "kernels.index";
// The value of Environment::mlir_source when stored kernels replace MLIR.
inline constexpr const char* kStoredKernels = "stored kernels";

// An executor that runs in a worker process. When that process dies or its GPU
// context is ruined, the current call fails. The next call starts a new
// process, and plans and builds the current graph there again. Use a client
// only on the thread that opened it, because the worker dies with that thread.
class WorkerClient : public Executor, private judge::DeviceChecker {
 public:
  static absl::StatusOr<std::unique_ptr<WorkerClient>> Open(
      const WorkerOptions& options);

  ~WorkerClient() override;

  const Environment& environment() const override { return environment_; }
  // The first request for MLIR starts a second worker, and adds MLIR's version
  // and warnings to environment().
  absl::StatusOr<Executor*> For(Library library) override;
  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Api api) override;
  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override;
  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override;
  judge::DeviceChecker* checker() override {
    return has_checker_ ? this : nullptr;
  }

  // Ends the worker, so that the next call runs in a process that has seen no
  // other graph.
  void RestartOnNextCall();

  // Returns the time spent waiting for workers since this was last called.
  TimeSpent TakeTimeSpent();

  // How many worker processes have been started.
  int64_t starts() const { return starts_; }
  // The most memory that any of this client's workers has had resident.
  int64_t peak_bytes() const { return peak_bytes_; }
  // The time that this client's workers have spent inside cuDNN, NVRTC and
  // CUDA. A call during which the worker dies is not counted.
  double library_seconds() const {
    return earlier_library_seconds_ + library_seconds_;
  }

 private:
  explicit WorkerClient(WorkerOptions options) : options_(std::move(options)) {}

  void Load(const Case& test_case) override;
  absl::StatusOr<judge::PlanCheck> Check(const std::string& plan) override;
  absl::StatusOr<double> Time(const std::string& plan, bool may_wait) override;
  void Unload() override;
  // Has the worker allocate the loaded case's tensors on the GPU and, unless
  // `to_time` is set, compute the reference. Fails as resource exhausted if
  // they do not fit.
  absl::Status Prepare(const std::string& plan, bool to_time, bool may_wait);
  // Sends the call "check" or "time" for a plan that Prepare has prepared.
  absl::StatusOr<sys::Message> RunPrepared(const char* call,
                                           const std::string& plan);
  absl::StatusOr<judge::PlanCheck> CheckOnce(const std::string& plan);
  // Returns the status to report for a plan that failed with `status`. That is
  // `status` itself, unless it is a fault or a hang after which no worker
  // starts.
  absl::Status StatusAfterGpuCheck(const absl::Status& status);

  // Starts a worker, with up to three attempts.
  absl::Status Start();
  // Makes one attempt to start a worker. Fails as unavailable, which is worth a
  // retry, if the process ran but could not open its executor or the GPU.
  absl::Status StartOnce();
  void EndProcess();
  absl::StatusOr<std::vector<PlanResult>> ExecuteOnce(
      const std::vector<std::string>& plans, const std::vector<Round>& rounds);
  // Makes sure that a worker is running, has planned the current graph and has
  // built `plans`.
  absl::Status RestoreState(const std::vector<std::string>& plans);
  // Calls RestoreState and then Exchange, and may repeat both once after a
  // hang. `plans` are those that the request executes, if any.
  absl::StatusOr<sys::Message> Call(const sys::Message& request,
                                    absl::Duration deadline,
                                    const std::vector<std::string>& plans);
  // Sends one request to the running worker, and waits for the reply. A worker
  // that misses the deadline is ended.
  absl::StatusOr<sys::Message> Exchange(const sys::Message& request,
                                        absl::Duration deadline);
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

  WorkerOptions options_;
  Environment environment_;
  std::unique_ptr<sys::Process> process_;  // Null while no worker is running.
  // With `keeps_spare`, the next worker and the killed one that is exiting.
  std::unique_ptr<sys::Process> spare_;
  std::unique_ptr<sys::Process> exiting_;
  std::unique_ptr<WorkerClient> mlir_;
  // The request that planned the current graph, to repeat in a new worker.
  std::optional<sys::Message> plan_request_;
  // How many times `execute_deadline` one plan of the current graph may need.
  double deadline_factor_ = 0;
  // The current graph's plans that need no compiler at run time.
  std::set<std::string> precompiled_;
  std::set<std::string> built_;  // The plans that the running worker has built.
  // Whether the worker used the CPU for most of the last deadline that it
  // missed, which shows that other processes did not starve it.
  bool was_busy_at_hang_ = false;
  bool has_checker_ = false;
  std::optional<sys::Message> load_request_;
  bool is_loaded_ = false;  // Whether the running worker got `load_request_`.
  int64_t starts_ = 0;
  int64_t resident_bytes_ = 0;
  int64_t peak_bytes_ = 0;
  TimeSpent time_spent_{};
  double library_seconds_ = 0;          // Of the running worker.
  double earlier_library_seconds_ = 0;  // Of the workers before it.
};

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_CLIENT_H_
