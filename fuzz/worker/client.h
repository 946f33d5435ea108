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

#include "engine/graph/engine.h"
#include "fuzz/judge/plan_check.h"
#include "fuzz/system/files.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/library_folder.h"
#include "fuzz/worker/time_spent.h"

namespace tensorsift {

struct WorkerOptions {
  // The program and its arguments. Empty means this installation's worker.
  std::vector<std::string> command;
  Path cudnn;  // A folder with another cuDNN.
  bool sanitizer = false;
  bool name_kernels = false;  // Not beside the sanitizer.
  absl::Duration plan_deadline = absl::Seconds(30);
  absl::Duration build_deadline = absl::Seconds(120);
  absl::Duration execute_deadline = absl::Seconds(8);
  // Added to the first of an execution's two deadlines. Other processes' faults
  // can stall the GPU for longer than one, and a restart only prolongs that.
  absl::Duration execute_grace;
  // For the worker's environment.
  std::map<std::string, std::string> variables;
  // Entries of CUDA_VISIBLE_DEVICES, which workers take by turns. Without any,
  // they all take the first.
  std::vector<std::string> gpus;
  // Restarts at once after a fault or a hang. If that fails, the GPU is to
  // blame and not the plan, and the call fails as the harness's.
  bool check_gpu_after_fault = true;
  // Keeps the next process starting in the
  // background, and lets the last one end there. The driver takes a second or
  // more for each.
  bool keeps_spare = false;
  // Whether a missed deadline is tried again before it is called a hang.
  bool retries_hangs = true;
  // Once another thread sets this, calls fail as cancelled.
  const std::atomic<bool>* cancelled = nullptr;

  Target target = Target::kCudnn;
  // Without either of these, MLIR is the one that the build found, or else the
  // installation's stored kernels.
  Path mlir_opt;
  Path kernels;
  Path keep_kernels;  // A folder that gets each kernel that is compiled.

  std::string frontend;  // As --frontend was given it.

  bool IsCancelled() const { return cancelled != nullptr && *cancelled; }
};

inline constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

// Marks a folder of stored kernels.
inline constexpr const char* kKernelIndex = "kernels.index";
// Environment::mlir_source for them.
inline constexpr const char* kStoredKernels = "stored kernels";

// An engine in another process. When that process dies or its GPU context is
// ruined, the call fails and the next one starts a new process in the same
// state. Use it on the thread that opened it.
class WorkerClient : public Engine, private DeviceChecker {
 public:
  static absl::StatusOr<std::unique_ptr<WorkerClient>> Open(
      const WorkerOptions& options);

  ~WorkerClient() override;

  const Environment& environment() const override { return environment_; }
  // Starts MLIR's worker when first asked for it, and adds it to the
  // environment.
  absl::StatusOr<Engine*> For(Target target) override;
  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Route route) override;
  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override;
  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override;
  DeviceChecker* checker() override { return has_checker_ ? this : nullptr; }

  // Makes the next call start a process that has seen no other graph.
  void Retire();

  // How long it has waited for its processes since the last such call.
  TimeSpent TakeTimeSpent();

  int64_t starts() const { return starts_; }
  // The most memory that any of its processes has had resident.
  int64_t peak_bytes() const { return peak_bytes_; }
  // What they have spent inside cuDNN, NVRTC and CUDA. A call that kills one
  // goes uncounted.
  double library_seconds() const {
    return earlier_library_seconds_ + library_seconds_;
  }

 private:
  explicit WorkerClient(WorkerOptions options) : options_(std::move(options)) {}

  void Load(const Case& test_case) override;
  absl::StatusOr<PlanCheck> Check(const std::string& plan) override;
  absl::StatusOr<double> Time(const std::string& plan, bool may_wait) override;
  void Unload() override;
  absl::Status Prepare(const std::string& plan, bool to_time, bool may_wait);
  // Calls "check" or "time".
  absl::StatusOr<Message> RunPrepared(const char* call,
                                      const std::string& plan);
  absl::StatusOr<PlanCheck> CheckOnce(const std::string& plan);
  // What a plan that failed in this way is to be told.
  absl::Status AfterFailure(const absl::Status& status);

  absl::Status Start();
  // Unavailable when the process ran and could not open its engine.
  absl::Status StartOnce();
  void EndProcess();
  absl::StatusOr<std::vector<PlanResult>> ExecuteOnce(
      const std::vector<std::string>& plans, const std::vector<Round>& rounds);
  // Brings a process to where `plans` of the current graph are built.
  absl::Status Restore(const std::vector<std::string>& plans);
  absl::StatusOr<Message> Call(const Message& request, absl::Duration deadline,
                               const std::vector<std::string>& plans);
  absl::StatusOr<Message> Exchange(const Message& request,
                                   absl::Duration deadline);
  absl::StatusOr<Message> Await(absl::Time deadline);
  absl::StatusOr<Message> Unwrap(Message reply);
  absl::Status ExplainDeath();
  void Charge(Activity activity, absl::Time since);

  WorkerOptions options_;
  Environment environment_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Process> spare_;
  std::unique_ptr<Process> ending_;
  std::unique_ptr<WorkerClient> mlir_;
  std::optional<Message> plan_request_;  // Of the current graph.
  // Of the current graph: how many deadlines one plan may need.
  double slowness_ = 0;
  std::set<std::string> precompiled_;  // Of the current graph's plans.
  std::set<std::string> built_;        // In the current process.
  // Whether the process had a core to itself while it last missed a deadline.
  bool hung_computing_ = false;
  bool has_checker_ = false;
  std::optional<Message> load_request_;
  bool is_loaded_ = false;  // In the current process.
  int64_t starts_ = 0;
  int64_t resident_bytes_ = 0;
  int64_t peak_bytes_ = 0;
  TimeSpent time_spent_{};
  double library_seconds_ = 0;
  double earlier_library_seconds_ = 0;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_CLIENT_H_
