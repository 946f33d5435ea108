// Implements the worker's client: the command that starts a worker, the
// deadline of each call, restarts and retries, and the diagnosis of a worker's
// death.

#include "fuzz/worker/client.h"

#include <algorithm>
#include <csignal>
#include <functional>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/system/clock.h"
#include "fuzz/worker/crash_site.h"
#include "fuzz/worker/frontends.h"
#include "fuzz/worker/outcome_json.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::worker {

namespace {

// A worker whose memory has grown to this size is replaced before the next
// graph, because cuDNN never frees a kernel that it has loaded or compiled.
constexpr int64_t kMaxWorkerBytes = int64_t{1536} << 20;
constexpr absl::Duration kStartDeadline = absl::Minutes(2);
constexpr int kSanitizerSlowdown = 10;

// The client of this thread whose worker holds a GPU in exclusive-process mode.
// Such a GPU admits one process, so the thread's clients take turns.
// NOLINTNEXTLINE(*-non-const-global-variables)
thread_local WorkerClient* exclusive_gpu_holder = nullptr;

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
  return std::min(factor, kMost);
}

bool CompilesWhilePlanning(const Usage& usage) {
  return usage.damage == Serialized::kPlan || !usage.kernel_cache.empty() ||
         std::ranges::count(usage.calls, Call::kBuildPlans) > 0;
}

// Whether this error may outlast the plan that caused it. A failed launch can
// remain as the last error of the CUDA runtime that is linked into cuDNN.
// Nothing outside cuDNN can clear it, and the next plan would fail with it.
bool IsLastingError(absl::string_view error) {
  return absl::StrContains(error, "CUDNN_STATUS_EXECUTION_FAILED");
}
bool HasLastingError(const PlanResult& result) {
  return IsLastingError(result.error);
}

Activity ActivityOf(const sys::Message& request,
                    const absl::StatusOr<sys::Message>& reply) {
  if (!reply.ok() ||
      reply->header.value("code", absl::StatusCode::kOk) == kDeviceFault)
    return Activity::kFailing;
  const std::string call = request.header.value("call", "");
  if (call == "plan") return Activity::kPlanning;
  if (call == "prepare") return Activity::kChecking;
  return call == "build" ? Activity::kBuilding : Activity::kExecuting;
}

absl::StatusOr<std::vector<std::string>> MlirCommand(
    const WorkerOptions& options) {
  using Arguments = std::vector<std::string>;
  const sys::Path linked =
      sys::InstallationFolder() / "bin/tensorsift_mlir_worker";
  const sys::Path unlinked =
      sys::InstallationFolder() / "bin/tensorsift_ptx_worker";
  const sys::Path shipped =
      sys::InstallationFolder() / "share/tensorsift/kernels";
  const std::string keep = "--keep=" + options.keep_kernels.string();
  if (!options.mlir_opt.empty())
    return Arguments{unlinked, "--mlir-opt=" + options.mlir_opt.string(), keep};
  if (!options.kernels.empty())
    return Arguments{unlinked, "--kernels=" + options.kernels.string()};
  if (sys::Exists(linked)) return Arguments{linked, keep};
  if (options.keep_kernels.empty() && sys::Exists(shipped / kKernelIndex))
    return Arguments{unlinked, "--kernels=" + shipped.string()};
  return absl::NotFoundError(
      "this build has no MLIR engine; --mlir-opt gives it one");
}

absl::StatusOr<sys::Command> CommandOf(const WorkerOptions& options) {
  sys::Command command{.arguments = options.command};
  if (options.library == Library::kMlir && command.arguments.empty()) {
    TS_ASSIGN_OR_RETURN(command.arguments, MlirCommand(options));
  }
  if (command.arguments.empty()) {
    command.arguments = {
        WorkerWith(FrontendFor(options.cudnn, options.frontend))};
    if (options.name_kernels && !options.sanitizer)
      command.arguments.emplace_back(kNameKernelsFlag);
  }
  if (options.sanitizer) {
    const sys::Path sanitizer = sys::FindProgram("compute-sanitizer");
    if (sanitizer.empty())
      return absl::NotFoundError(
          "compute-sanitizer is not installed, or not on PATH");
    command.arguments.insert(
        command.arguments.begin(),
        {sanitizer, "--tool=memcheck", "--report-api-errors=no",
         "--show-backtrace=no", "--print-limit=3"});
  }
  TS_ASSIGN_OR_RETURN(command.variables, CudnnVariables(options.cudnn));
  command.variables.insert(options.variables.begin(), options.variables.end());
  return command;
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerClient>> WorkerClient::Open(
    const WorkerOptions& options) {
  std::unique_ptr<WorkerClient> client(new WorkerClient(options));
  static std::atomic<size_t> turn = 0;
  if (!options.gpus.empty())
    client->options_.variables.try_emplace(
        kVisibleDevices, options.gpus[turn++ % options.gpus.size()]);
  TS_RETURN_IF_ERROR(client->Start());
  return client;
}

WorkerClient::~WorkerClient() {
  if (exclusive_gpu_holder == this) exclusive_gpu_holder = nullptr;
}

absl::Status WorkerClient::Start() {
  // The driver sometimes refuses to create a context while other processes are
  // faulting, so a failed start is retried.
  absl::Status status = StartOnce();
  for (const int milliseconds : {500, 1000}) {
    if (!absl::IsUnavailable(status)) return status;
    const absl::Time began = sys::MonotonicNow();
    absl::SleepFor(absl::Milliseconds(milliseconds));
    RecordTime(Activity::kRestarting, began);
    status = StartOnce();
  }
  return absl::IsUnavailable(status) ? absl::InternalError(status.message())
                                     : status;
}

absl::Status WorkerClient::StartOnce() {
  if (options_.IsCancelled()) return absl::CancelledError("stopped");
  TS_ASSIGN_OR_RETURN(const sys::Command command, CommandOf(options_));
  // Free an exclusive GPU. Its holder starts a new worker on its next call.
  if (exclusive_gpu_holder != nullptr) exclusive_gpu_holder->EndProcess();
  const absl::Time began = sys::MonotonicNow();
  process_ = std::move(spare_);
  if (process_ == nullptr) {
    TS_ASSIGN_OR_RETURN(process_, sys::Process::Start(command));
  }
  built_.clear();
  is_loaded_ = false;
  earlier_library_seconds_ += std::exchange(library_seconds_, 0);
  absl::StatusOr<sys::Message> hello = Await(began + kStartDeadline);
  RecordTime(Activity::kRestarting, began);
  if (absl::IsUnavailable(hello.status())) hello = ExplainDeath();
  const bool answered = hello.ok();
  if (answered) hello = HandleReply(*std::move(hello));
  if (!hello.ok()) {
    process_.reset();
    return (answered ? absl::UnavailableError : absl::InternalError)(
        absl::StrCat("the worker did not start: ", hello.status().message()));
  }

  const Environment found = hello->header.at("value");
  absl::Status status;
  if (starts_ > 0 && found.gpu != environment_.gpu) {
    status = absl::UnavailableError("the GPU has stopped answering");
  } else if (options_.library == Library::kCudnn && !options_.cudnn.empty() &&
             LibraryFolder(options_.cudnn).value_or("") != found.cudnn_path) {
    status = absl::InternalError(absl::StrCat("cuDNN was loaded from ",
                                              found.cudnn_path, ", not from ",
                                              options_.cudnn.string()));
  }
  if (!status.ok()) {
    process_.reset();
    return status;
  }
  if (found.gpu_is_exclusive) exclusive_gpu_holder = this;
  has_checker_ = hello->header.value("has_checker", false);
  if (options_.keeps_spare) {
    TS_ASSIGN_OR_RETURN(spare_, sys::Process::Start(command));
  }
  if (starts_++ == 0) environment_ = found;
  return absl::OkStatus();
}

void WorkerClient::RestartOnNextCall() {
  EndProcess();
  if (mlir_ != nullptr) mlir_->EndProcess();
}

void WorkerClient::EndProcess() {
  const absl::Time began = sys::MonotonicNow();
  if (options_.keeps_spare && process_ != nullptr) {
    process_->Kill();
    std::swap(exiting_, process_);
  }
  process_.reset();
  RecordTime(Activity::kRestarting, began);
}

void WorkerClient::RecordTime(Activity activity, absl::Time since) {
  time_spent_[static_cast<size_t>(activity)] +=
      absl::ToDoubleSeconds(sys::MonotonicNow() - since);
}

TimeSpent WorkerClient::TakeTimeSpent() {
  TimeSpent spent = std::exchange(time_spent_, {});
  if (mlir_ != nullptr)
    std::ranges::transform(spent, std::exchange(mlir_->time_spent_, {}),
                           spent.begin(), std::plus());
  return spent;
}

absl::StatusOr<Executor*> WorkerClient::For(Library library) {
  if (library == options_.library) return this;
  if (library != Library::kMlir || !options_.command.empty())
    return absl::NotFoundError(
        absl::StrCat("this worker has no engine for ", Name(library)));
  if (mlir_ != nullptr) return mlir_.get();
  WorkerOptions options = options_;
  options.library = library;
  TS_ASSIGN_OR_RETURN(mlir_, Open(options));
  const Environment& found = mlir_->environment();
  environment_.mlir = found.mlir;
  environment_.mlir_source = found.mlir_source;
  environment_.mlir_shape_is_array = found.mlir_shape_is_array;
  environment_.warnings.insert(environment_.warnings.end(),
                               found.warnings.begin(), found.warnings.end());
  return mlir_.get();
}

absl::StatusOr<std::vector<PlanOffer>> WorkerClient::Plan(const Graph& graph,
                                                          Api api) {
  if (resident_bytes_ > kMaxWorkerBytes) EndProcess();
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
  if (std::ranges::count_if(results, HasLastingError) < 2) return results;
  // A plan may have failed only on the error that an earlier plan left behind,
  // so each of them runs again alone.
  for (size_t i = 0; i < results.size(); ++i) {
    if (!HasLastingError(results[i])) continue;
    TS_ASSIGN_OR_RETURN(std::vector<PlanResult> alone,
                        ExecuteOnce({plans.at(i)}, rounds));
    results[i] = std::move(alone.at(0));
  }
  return results;
}

absl::StatusOr<std::vector<PlanResult>> WorkerClient::ExecuteOnce(
    const std::vector<std::string>& plans, const std::vector<Round>& rounds) {
  absl::StatusOr<sys::Message> reply = Call(
      ExecuteRequest(plans, rounds),
      options_.execute_deadline *
          std::max(deadline_factor_ * static_cast<double>(plans.size()), 1.0),
      plans);
  if (reply.ok()) {
    std::vector<PlanResult> results = TakeResults(*reply);
    if (std::ranges::any_of(results, HasLastingError)) EndProcess();
    return results;
  }
  return StatusAfterGpuCheck(reply.status());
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
  if (process_ != nullptr)
    Exchange({{{"call", "unload"}}}, options_.plan_deadline).IgnoreError();
}

absl::Status WorkerClient::Prepare(const std::string& plan, bool to_time,
                                   bool may_wait) {
  // The deadline is long because the worker may have to wait for other jobs to
  // free GPU memory.
  constexpr absl::Duration kDeadline = absl::Hours(2);
  TS_RETURN_IF_ERROR(RestoreState({plan}));
  absl::StatusOr<sys::Message> reply = sys::Message();
  if (!std::exchange(is_loaded_, true))
    reply = Exchange(load_request_.value(), kDeadline);
  if (reply.ok())
    reply = Exchange({{{"call", "prepare"},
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
    const char* call, const std::string& plan) {
  // The deadline allows for other jobs' large graphs, which share the GPU.
  constexpr int kSharedGpuSlowdown = 4;
  return Exchange({{{"call", call}, {"plan", plan}}},
                  options_.execute_deadline * kSharedGpuSlowdown *
                      std::max(deadline_factor_, 1.0));
}

absl::StatusOr<double> WorkerClient::Time(const std::string& plan,
                                          bool may_wait) {
  TS_RETURN_IF_ERROR(Prepare(plan, /*to_time=*/true, may_wait));
  TS_ASSIGN_OR_RETURN(const sys::Message reply, RunPrepared("time", plan));
  return reply.header.at("value").get<double>();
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
  absl::StatusOr<judge::PlanCheck> checked = CheckOnce(plan);
  if (options_.retries_hangs && checked.status().code() == kHung)
    checked = CheckOnce(plan);
  if (checked.ok()) return checked;
  if (IsLastingError(checked.status().message())) EndProcess();
  return StatusAfterGpuCheck(checked.status());
}

absl::Status WorkerClient::StatusAfterGpuCheck(const absl::Status& status) {
  const absl::StatusCode code = status.code();
  if (options_.check_gpu_after_fault && (code == kDeviceFault || code == kHung))
    TS_RETURN_IF_ERROR(RestoreState({}));
  return status;
}

absl::Status WorkerClient::RestoreState(const std::vector<std::string>& plans) {
  absl::Status status;
  if (process_ == nullptr) {
    TS_RETURN_IF_ERROR(Start());
    if (plan_request_)
      status = Exchange(*plan_request_, options_.build_deadline).status();
  }
  for (const std::string& plan : plans) {
    if (status.ok() && built_.insert(plan).second)
      status = Exchange(BuildRequest(plan), options_.build_deadline).status();
  }
  if (status.ok()) return status;
  EndProcess();
  return absl::InternalError(
      absl::StrCat("a new worker could not repeat what the last one had done: ",
                   status.message()));
}

absl::StatusOr<sys::Message> WorkerClient::Call(
    const sys::Message& request, absl::Duration deadline,
    const std::vector<std::string>& plans) {
  TS_RETURN_IF_ERROR(RestoreState(plans));
  absl::StatusOr<sys::Message> reply = Exchange(
      request, plans.empty() ? deadline : deadline + options_.execute_grace);
  if (reply.status().code() != kHung || !options_.retries_hangs) return reply;
  // A busy machine sometimes misses a deadline once, while a real hang misses
  // it twice. No retry is needed if the worker used the CPU all the time, since
  // it was then not starved. That does not hold for an execution, in which the
  // worker uses the CPU to poll the GPU.
  if (was_busy_at_hang_ && plans.empty()) return reply;
  TS_RETURN_IF_ERROR(RestoreState(plans));
  return Exchange(request, deadline);
}

absl::StatusOr<sys::Message> WorkerClient::Exchange(const sys::Message& request,
                                                    absl::Duration deadline) {
  if (options_.sanitizer) deadline *= kSanitizerSlowdown;
  const absl::Time began = sys::MonotonicNow();
  const absl::Time until = began + deadline;
  const absl::Duration computed_before = process_->CpuTime();
  process_->DiscardOutput();
  const absl::Status sent = process_->channel().Send(request, until);
  absl::StatusOr<sys::Message> reply = sent.ok() ? Await(until) : sent;
  RecordTime(ActivityOf(request, reply), began);
  if (reply.ok()) return HandleReply(*std::move(reply));
  if (absl::IsUnavailable(reply.status())) return ExplainDeath();
  was_busy_at_hang_ = process_->CpuTime() - computed_before > 0.8 * deadline;
  EndProcess();
  if (reply.status().code() != kHung) return reply;
  return absl::Status(
      kHung, absl::StrCat("no answer to '", request.header.value("call", ""),
                          "' in ", absl::FormatDuration(deadline)));
}

absl::StatusOr<sys::Message> WorkerClient::Await(absl::Time deadline) {
  while (options_.cancelled != nullptr && sys::MonotonicNow() < deadline) {
    if (options_.IsCancelled()) return absl::CancelledError("stopped");
    if (process_->channel().HasMessageBy(sys::MonotonicNow() +
                                         absl::Milliseconds(100)))
      break;
  }
  return process_->channel().Receive(deadline);
}

absl::StatusOr<sys::Message> WorkerClient::HandleReply(sys::Message reply) {
  resident_bytes_ = reply.header.value("peak_bytes", int64_t{0});
  library_seconds_ = reply.header.value("library_seconds", 0.0);
  peak_bytes_ = std::max(peak_bytes_, resident_bytes_);
  absl::Status status(reply.header.value("code", absl::StatusCode::kUnknown),
                      reply.header.value("error", ""));
  if (status.ok()) return reply;
  if (status.code() == kDeclined || absl::IsNotFound(status)) return status;
  if (options_.sanitizer) {
    // The sanitizer prints its report from a process of its own, which must
    // finish before the output is read.
    process_->Stop(absl::Seconds(20));
    const std::string output = process_->Output();
    if (const size_t report = output.find("========= Invalid");
        report != std::string::npos) {
      status = {kSanitizerReport, CrashLog(output.substr(report + 10))};
    }
  }
  EndProcess();
  return status;
}

absl::Status WorkerClient::ExplainDeath() {
  const absl::Time began = sys::MonotonicNow();
  const sys::Exit exit = process_->Stop(absl::Seconds(5));
  RecordTime(Activity::kRestarting, began);
  const std::string output = process_->Output();
  EndProcess();
  // A bug in the library does not raise these signals. They come from the
  // kernel or from a user.
  if (exit.signal == SIGKILL || exit.signal == SIGTERM ||
      exit.signal == SIGINT || exit.signal == SIGHUP ||
      exit.signal == SIGXFSZ) {
    return absl::InternalError(absl::StrCat("the worker was ended by ",
                                            exit.ToString(),
                                            "; memory may have run out"));
  }
  if (absl::StrContains(output, "std::bad_alloc"))
    return absl::InternalError("the worker ran out of memory");
  TS_RETURN_IF_ERROR(CheckLibrariesLoaded(output));
  return CrashStatus(CrashSite(output), exit, output);
}

}  // namespace tensorsift::worker
