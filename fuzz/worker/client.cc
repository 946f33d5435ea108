// Forwards the executor's and the checker's calls to a worker, each with its
// deadline, and brings a new worker to the state of the last one.

#include "fuzz/worker/client.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/worker/outcome_json.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::worker {

namespace {

// A worker whose memory has grown to this size is replaced before the next
// graph, because cuDNN never frees a kernel that it has loaded or compiled.
constexpr int64_t kMaxWorkerBytes = int64_t{1536} << 20;

// Returns how many times the usual deadline one plan of this graph may need.
// cuDNN's fallback engines take many seconds on a real model's shapes, which
// must not count as a hang.
double DeadlineFactorOf(const Graph& graph) {
  const Topology topology(graph);
  if (FindViolation(topology)) return 0;
  const Cost cost = CostOf(topology);
  constexpr double kMost = 200;
  double factor = cost.multiplications / 0x1p32 + cost.buffer_bytes / 0x1p27;
  // A tensor with huge gaps is mapped in several pieces, and mapping each piece
  // waits in the driver for the calls of all other workers.
  for (const Tensor& tensor : graph.tensors)
    factor += static_cast<double>(PiecesOf(tensor).size() - 1) / 8;
  // Each launch of an orphan builds its plan again.
  if (graph.usage.launch == LaunchMode::kOrphan) factor += 15;
  return std::min(factor, kMost);
}

bool CompilesWhilePlanning(const Usage& usage) {
  return usage.damage == Serialized::kPlan || !usage.kernel_cache.empty() ||
         std::ranges::count(usage.calls, Call::kBuildPlans) > 0;
}

// Whether the error may outlast the plan that caused it, so that the worker
// must be replaced.
bool IsLastingError(const absl::Status& error) {
  return DetailOf(error) == Detail::kExecutionFailed;
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerClient>> WorkerClient::Open(
    const WorkerOptions& options) {
  std::unique_ptr<WorkerClient> client(new WorkerClient(options));
  static std::atomic<size_t> turn = 0;
  if (!options.gpus.empty())
    client->options_.variables.try_emplace(
        kVisibleDevices, options.gpus[turn++ % options.gpus.size()]);
  TS_RETURN_IF_ERROR(client->connection_.Start());
  client->environment_ = client->connection_.environment();
  return client;
}

template <typename Attempt>
auto WorkerClient::WithRetry(bool executes, Attempt attempt)
    -> decltype(attempt()) {
  auto result = attempt();
  // A busy machine sometimes misses a deadline once, while a real hang misses
  // it twice. No retry is needed if the worker used the CPU all the time, since
  // it was then not starved. That does not hold for an execution, in which the
  // worker uses the CPU to poll the GPU.
  if (result.status().code() == kHung && options_.retries_hangs &&
      (executes || !connection_.was_busy_at_hang()))
    result = attempt();
  const absl::StatusCode code = result.status().code();
  if (executes && options_.check_gpu_after_fault &&
      (code == kDeviceFault || code == kHung))
    TS_RETURN_IF_ERROR(RestoreState({}));
  return result;
}

void WorkerClient::RestartOnNextCall() {
  connection_.End();
  for (const auto& [library, other] : other_libraries_)
    other->connection_.End();
}

TimeSpent WorkerClient::TakeTimeSpent() {
  TimeSpent spent = connection_.TakeTimeSpent();
  for (const auto& [library, other] : other_libraries_)
    std::ranges::transform(spent, other->connection_.TakeTimeSpent(),
                           spent.begin(), std::plus());
  return spent;
}

absl::StatusOr<Executor*> WorkerClient::For(Library library) {
  // A worker that was chosen by its library or its program runs nothing else.
  if (library == options_.library ||
      options_.library != WorkerOptions().library || !options_.command.empty())
    return Executor::For(library);
  if (other_libraries_.contains(library))
    return other_libraries_[library].get();
  WorkerOptions options = options_;
  options.library = library;
  TS_ASSIGN_OR_RETURN(std::unique_ptr<WorkerClient> other, Open(options));
  environment_.AddLibrariesOf(other->environment());
  return (other_libraries_[library] = std::move(other)).get();
}

absl::StatusOr<std::vector<PlanOffer>> WorkerClient::Plan(const Graph& graph,
                                                          Api api) {
  if (use().resident_bytes > kMaxWorkerBytes) connection_.End();
  plan_request_.reset();
  built_.clear();
  sys::Message request = PlanRequest(graph, api);
  TS_ASSIGN_OR_RETURN(
      const sys::Message reply,
      Call(request,
           CompilesWhilePlanning(graph.usage) ? options_.build_deadline
                                              : options_.plan_deadline,
           {}));
  plan_request_ = std::move(request);
  deadline_factor_ = DeadlineFactorOf(graph);
  auto offers = reply.header.at("value").get<std::vector<PlanOffer>>();
  precompiled_.clear();
  for (const PlanOffer& offer : offers) {
    if (!offer.runtime_compiled) precompiled_.insert(offer.name);
  }
  return offers;
}

absl::StatusOr<BuiltPlan> WorkerClient::Build(const std::string& plan) {
  // Only a plan that is compiled at run time needs the long deadline.
  const absl::Duration deadline = precompiled_.contains(plan)
                                      ? options_.plan_deadline
                                      : options_.build_deadline;
  TS_ASSIGN_OR_RETURN(const sys::Message reply,
                      Call(BuildRequest(plan), deadline, {}));
  built_.insert(plan);
  return reply.header.at("value").get<BuiltPlan>();
}

absl::StatusOr<std::vector<PlanResult>> WorkerClient::Execute(
    const std::vector<std::string>& plans, const std::vector<Round>& rounds) {
  TS_ASSIGN_OR_RETURN(std::vector<PlanResult> results,
                      ExecuteOnce(plans, rounds));
  if (std::ranges::count_if(results, IsLastingError,
                            &PlanResult::launch_status) < 2)
    return results;
  // A plan may have failed only on the error that an earlier plan left behind,
  // so each of them runs again alone.
  for (size_t i = 0; i < results.size(); ++i) {
    if (!IsLastingError(results[i].launch_status)) continue;
    TS_ASSIGN_OR_RETURN(std::vector<PlanResult> alone,
                        ExecuteOnce({plans.at(i)}, rounds));
    results[i] = std::move(alone.at(0));
  }
  return results;
}

absl::StatusOr<std::vector<PlanResult>> WorkerClient::ExecuteOnce(
    const std::vector<std::string>& plans, const std::vector<Round>& rounds) {
  TS_ASSIGN_OR_RETURN(
      sys::Message reply,
      Call(ExecuteRequest(plans, rounds),
           options_.execute_deadline *
               std::max(deadline_factor_ * static_cast<double>(plans.size()),
                        1.0),
           plans));
  std::vector<PlanResult> results = TakeResults(reply);
  if (std::ranges::any_of(results, IsLastingError, &PlanResult::launch_status))
    connection_.End();
  return results;
}

void WorkerClient::Load(const Case& test_case) {
  load_request_ = LoadRequest(test_case);
  is_loaded_ = false;
}

void WorkerClient::Unload() {
  load_request_.reset();
  is_loaded_ = false;
  // An error can be ignored: a worker that does not answer is ended, which also
  // frees its memory.
  if (connection_.is_running())
    connection_.Exchange({{{"call", "unload"}}}, options_.plan_deadline)
        .IgnoreError();
}

absl::Status WorkerClient::Prepare(const std::string& plan, bool to_time,
                                   bool may_wait) {
  // The deadline is long because the worker may have to wait for other jobs to
  // free GPU memory.
  constexpr absl::Duration kDeadline = absl::Hours(2);
  TS_RETURN_IF_ERROR(RestoreState({plan}));
  absl::StatusOr<sys::Message> reply = sys::Message();
  if (!std::exchange(is_loaded_, true))
    reply = connection_.Exchange(load_request_.value(), kDeadline);
  if (reply.ok())
    reply = connection_.Exchange({{{"call", "prepare"},
                                   {"plan", plan},
                                   {"to_time", to_time},
                                   {"may_wait", may_wait}}},
                                 kDeadline);
  // None of the plan's code has run yet, so a crash or a hang here is a harness
  // error and not the library's.
  if (absl::IsInternal(reply.status()) || absl::IsCancelled(reply.status()))
    return reply.status();
  if (!reply.ok())
    return absl::InternalError(
        absl::StrCat("the GPU's reference failed: ", reply.status().message()));
  const std::string obstacle = reply->header.at("value");
  return obstacle.empty() ? absl::OkStatus()
                          : absl::ResourceExhaustedError(obstacle);
}

absl::StatusOr<sys::Message> WorkerClient::RunPrepared(
    absl::string_view call, const std::string& plan) {
  // The deadline allows for other jobs' large graphs, which share the GPU.
  constexpr int kSharedGpuSlowdown = 4;
  return connection_.Exchange({{{"call", std::string(call)}, {"plan", plan}}},
                              options_.execute_deadline * kSharedGpuSlowdown *
                                  std::max(deadline_factor_, 1.0));
}

absl::StatusOr<std::vector<double>> WorkerClient::Time(const std::string& plan,
                                                       judge::Clock clock,
                                                       bool may_wait) {
  TS_RETURN_IF_ERROR(Prepare(plan, /*to_time=*/true, may_wait));
  TS_ASSIGN_OR_RETURN(const sys::Message reply, RunPrepared(Name(clock), plan));
  return reply.header.at("value").get<std::vector<double>>();
}

absl::StatusOr<judge::PlanCheck> WorkerClient::CheckOnce(
    const std::string& plan) {
  while (true) {
    TS_RETURN_IF_ERROR(Prepare(plan, /*to_time=*/false, /*may_wait=*/true));
    TS_ASSIGN_OR_RETURN(const sys::Message reply, RunPrepared("check", plan));
    if (const nlohmann::json& value = reply.header.at("value");
        !value.is_null())
      return value.get<judge::PlanCheck>();
  }
}

absl::StatusOr<judge::PlanCheck> WorkerClient::Check(const std::string& plan) {
  absl::StatusOr<judge::PlanCheck> checked =
      WithRetry(/*executes=*/true, [&] { return CheckOnce(plan); });
  if (IsLastingError(checked.status())) connection_.End();
  return checked;
}

absl::Status WorkerClient::RestoreState(const std::vector<std::string>& plans) {
  absl::Status status;
  if (!connection_.is_running()) {
    built_.clear();
    is_loaded_ = false;
    TS_RETURN_IF_ERROR(connection_.Start());
    if (plan_request_)
      status = connection_.Exchange(*plan_request_, options_.build_deadline)
                   .status();
  }
  for (const std::string& plan : plans) {
    if (status.ok() && built_.insert(plan).second)
      status = connection_.Exchange(BuildRequest(plan), options_.build_deadline)
                   .status();
  }
  if (status.ok()) return status;
  connection_.End();
  return absl::InternalError(
      absl::StrCat("a new worker could not repeat what the last one had done: ",
                   status.message()));
}

absl::StatusOr<sys::Message> WorkerClient::Call(
    const sys::Message& request, absl::Duration deadline,
    const std::vector<std::string>& plans) {
  absl::Duration grace =
      plans.empty() ? absl::ZeroDuration() : options_.execute_grace;
  return WithRetry(/*executes=*/!plans.empty(),
                   [&]() -> absl::StatusOr<sys::Message> {
                     TS_RETURN_IF_ERROR(RestoreState(plans));
                     return connection_.Exchange(
                         request, deadline + std::exchange(grace, {}));
                   });
}

}  // namespace tensorsift::worker
