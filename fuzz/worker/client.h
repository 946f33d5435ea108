// The parent's side of a worker: an executor that forwards each call to a child
// process, and replaces that process after a crash, a GPU fault or a hang.

#ifndef TENSORSIFT_FUZZ_WORKER_CLIENT_H_
#define TENSORSIFT_FUZZ_WORKER_CLIENT_H_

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
#include "fuzz/worker/connection.h"
#include "fuzz/worker/library_folder.h"

namespace tensorsift::worker {

// An executor that runs in a worker process. When that process dies or its GPU
// context is ruined, the current call fails. The next call starts a new
// process, and plans and builds the current graph there again. Only one thread
// at a time may use a client.
class WorkerClient : public Executor, private judge::DeviceChecker {
 public:
  static absl::StatusOr<std::unique_ptr<WorkerClient>> Open(
      const WorkerOptions& options);

  const Environment& environment() const override { return environment_; }
  Library library() const override { return options_.library; }
  // The first request for another library starts a further worker, and adds its
  // version and warnings to environment().
  absl::StatusOr<Executor*> For(Library library) override;
  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Api api) override;
  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override;
  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override;
  judge::DeviceChecker* checker() override {
    return connection_.has_checker() ? this : nullptr;
  }

  // Ends the worker, so that the next call runs in a process that has seen no
  // other graph.
  void RestartOnNextCall();

  // Returns the time spent waiting for workers since this was last called.
  TimeSpent TakeTimeSpent();

  const WorkerOptions& options() const { return options_; }
  const ResourceUse& use() const { return connection_.use(); }

 private:
  explicit WorkerClient(WorkerOptions options) : options_(std::move(options)) {}

  void Load(const Case& test_case) override;
  absl::StatusOr<judge::PlanCheck> Check(const std::string& plan) override;
  absl::StatusOr<std::vector<double>> Time(const std::string& plan,
                                           judge::Clock clock,
                                           bool may_wait) override;
  void Unload() override;
  // Has the worker allocate the loaded case's tensors on the GPU and, unless
  // `to_time` is set, compute the reference. Fails as resource exhausted if
  // they do not fit.
  absl::Status Prepare(const std::string& plan, bool to_time, bool may_wait);
  // Sends the call "check", or that of a Clock, for a plan that Prepare has
  // prepared.
  absl::StatusOr<sys::Message> RunPrepared(absl::string_view call,
                                           const std::string& plan);
  absl::StatusOr<judge::PlanCheck> CheckOnce(const std::string& plan);

  absl::StatusOr<std::vector<PlanResult>> ExecuteOnce(
      const std::vector<std::string>& plans, const std::vector<Round>& rounds);
  // Makes sure that a worker is running, has planned the current graph and has
  // built `plans`.
  absl::Status RestoreState(const std::vector<std::string>& plans);
  // Calls RestoreState and sends the request, through WithRetry. `plans` are
  // those that the request executes, if any.
  absl::StatusOr<sys::Message> Call(const sys::Message& request,
                                    absl::Duration deadline,
                                    const std::vector<std::string>& plans);
  // Calls `attempt`, and may call it once more after a hang. If an attempt that
  // `executes` a plan ends in a fault or a hang after which no worker starts,
  // the result is that harness error.
  template <typename Attempt>
  auto WithRetry(bool executes, Attempt attempt) -> decltype(attempt());

  WorkerOptions options_;
  Connection connection_{options_};
  Environment environment_;
  std::map<Library, std::unique_ptr<WorkerClient>> other_libraries_;
  // The request that planned the current graph, to repeat in a new worker.
  std::optional<sys::Message> plan_request_;
  // How many times `execute_deadline` one plan of the current graph may need.
  double deadline_factor_ = 0;
  // The current graph's plans that need no compiler at run time.
  std::set<std::string> precompiled_;
  std::set<std::string> built_;  // The plans that the running worker has built.
  std::optional<sys::Message> load_request_;
  bool is_loaded_ = false;  // Whether the running worker got `load_request_`.
};

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_CLIENT_H_
