// Starts and ends a worker's process, enforces the deadline of each message,
// and diagnoses the process's death.

#include "fuzz/worker/connection.h"

#include <algorithm>
#include <csignal>
#include <string>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/clock.h"
#include "fuzz/worker/command.h"
#include "fuzz/worker/crash_site.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::worker {

namespace {

constexpr absl::Duration kStartDeadline = absl::Minutes(2);
constexpr int kSanitizerSlowdown = 10;

// The connection of this thread whose worker holds a GPU in exclusive-process
// mode. Such a GPU admits one process, so the thread's connections take turns.
// NOLINTNEXTLINE(*-non-const-global-variables)
thread_local Connection* exclusive_gpu_holder = nullptr;

Activity ActivityOf(const sys::Message& request,
                    const absl::StatusOr<sys::Message>& reply) {
  if (!reply.ok() ||
      reply->header.at("status").get<absl::Status>().code() == kDeviceFault)
    return Activity::kFailing;
  const std::string call = request.header.value("call", "");
  if (call == "plan") return Activity::kPlanning;
  if (call == "prepare") return Activity::kChecking;
  return call == "build" ? Activity::kBuilding : Activity::kExecuting;
}

}  // namespace

Connection::~Connection() {
  if (exclusive_gpu_holder == this) exclusive_gpu_holder = nullptr;
}

absl::Status Connection::Start() {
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

absl::Status Connection::StartOnce() {
  if (options_.IsCancelled()) return absl::CancelledError("stopped");
  TS_ASSIGN_OR_RETURN(const sys::Command command, CommandOf(options_));
  // Free an exclusive GPU. Its holder starts a new worker on its next call.
  if (exclusive_gpu_holder != nullptr) exclusive_gpu_holder->End();
  const absl::Time began = sys::MonotonicNow();
  process_ = std::move(spare_);
  if (process_ == nullptr) {
    TS_ASSIGN_OR_RETURN(process_, sys::Process::Start(command));
  }
  earlier_library_seconds_ = use_.library_seconds;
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
  absl::Status status =
      use_.starts > 0 && found.gpu != environment_.gpu
          ? absl::UnavailableError("the GPU has stopped answering")
          : CheckLoadedLibrary(options_, found);
  if (!status.ok()) {
    process_.reset();
    return status;
  }
  if (found.gpu_is_exclusive) exclusive_gpu_holder = this;
  has_checker_ = hello->header.value("has_checker", false);
  if (options_.keeps_spare) {
    TS_ASSIGN_OR_RETURN(spare_, sys::Process::Start(command));
  }
  if (use_.starts++ == 0) environment_ = found;
  return absl::OkStatus();
}

void Connection::End() {
  const absl::Time began = sys::MonotonicNow();
  if (options_.keeps_spare && process_ != nullptr) {
    process_->Kill();
    std::swap(exiting_, process_);
  }
  process_.reset();
  RecordTime(Activity::kRestarting, began);
}

void Connection::RecordTime(Activity activity, absl::Time since) {
  time_spent_[static_cast<size_t>(activity)] +=
      absl::ToDoubleSeconds(sys::MonotonicNow() - since);
}

absl::StatusOr<sys::Message> Connection::Exchange(const sys::Message& request,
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
  End();
  if (reply.status().code() != kHung) return reply;
  return absl::Status(
      kHung, absl::StrCat("no answer to '", request.header.value("call", ""),
                          "' in ", absl::FormatDuration(deadline)));
}

absl::StatusOr<sys::Message> Connection::Await(absl::Time deadline) {
  while (options_.cancelled != nullptr && sys::MonotonicNow() < deadline) {
    if (options_.IsCancelled()) return absl::CancelledError("stopped");
    if (process_->channel().HasMessageBy(sys::MonotonicNow() +
                                         absl::Milliseconds(100)))
      break;
  }
  return process_->channel().Receive(deadline);
}

absl::StatusOr<sys::Message> Connection::HandleReply(sys::Message reply) {
  use_.resident_bytes = reply.header.value("peak_bytes", int64_t{0});
  use_.peak_bytes = std::max(use_.peak_bytes, use_.resident_bytes);
  use_.library_seconds =
      earlier_library_seconds_ + reply.header.value("library_seconds", 0.0);
  absl::Status status = reply.header.at("status");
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
  End();
  return status;
}

absl::Status Connection::ExplainDeath() {
  const absl::Time began = sys::MonotonicNow();
  const sys::Exit exit = process_->Stop(absl::Seconds(5));
  RecordTime(Activity::kRestarting, began);
  const std::string output = process_->Output();
  End();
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
