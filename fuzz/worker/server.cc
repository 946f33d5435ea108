// Dispatches each request to the executor, and replies with its result or error
// and with the worker's use of memory and time.

#include "fuzz/worker/server.h"

#include <fcntl.h>

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/library_timer.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/crash_site.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::worker {

namespace {

sys::Message ValueReply(nlohmann::json value) {
  return {{{"value", std::move(value)}}, {}};
}

absl::StatusOr<sys::Message> Answer(Executor& executor, sys::Message& request,
                                    const ExtraCalls& extra) {
  const std::string call = request.header.at("call");
  if (call == "plan") {
    TS_ASSIGN_OR_RETURN(const Case bare, ParseCase(request.blobs.at(0)));
    TS_ASSIGN_OR_RETURN(const auto offers,
                        executor.Plan(bare.graph, request.header.at("api")));
    return ValueReply(offers);
  }
  if (call == "build") {
    TS_ASSIGN_OR_RETURN(const BuiltPlan built,
                        executor.Build(request.header.at("plan")));
    return ValueReply(built);
  }
  if (call != "execute") {
    if (!extra.answer)
      return absl::InternalError("this worker has no call " + call);
    TS_ASSIGN_OR_RETURN(nlohmann::json value, extra.answer(executor, request));
    return ValueReply(std::move(value));
  }
  TS_ASSIGN_OR_RETURN(auto results, executor.Execute(request.header.at("plans"),
                                                     TakeRounds(request)));
  return ResultsReply(std::move(results));
}

// Returns the most memory that this program has had resident. getrusage cannot
// serve, because its figure starts from that of the parent.
int64_t PeakResidentBytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

absl::Status Reply(sys::Channel& channel, absl::StatusOr<sys::Message> answer) {
  const absl::Status status = answer.status();
  sys::Message reply = status.ok() ? *std::move(answer) : sys::Message();
  reply.header["status"] = status;
  reply.header["peak_bytes"] = PeakResidentBytes();
  reply.header["library_seconds"] = LibraryTimer::TotalSeconds();
  return channel.Send(reply);
}

}  // namespace

int Serve(absl::FunctionRef<ExecutorOr()> open_executor,
          const ExtraCalls& extra) {
  if (fcntl(sys::kChannelFd, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("This program is started by tensorsift, not by hand.\n", stderr);
    return 2;
  }
  sys::Channel channel{sys::Descriptor(sys::kChannelFd)};
  PrintStackOnCrash();
  const ExecutorOr executor = [&] {
    const LibraryTimer timer;
    return open_executor();
  }();
  if (!executor.ok()) {
    Reply(channel, executor.status()).IgnoreError();
    return 3;
  }
  sys::Message hello = ValueReply((*executor)->environment());
  hello.header["has_checker"] =
      extra.answer && (*executor)->launcher() != nullptr;
  absl::Status sent = Reply(channel, std::move(hello));
  while (sent.ok()) {
    absl::StatusOr<sys::Message> request = channel.Receive();
    if (!request.ok()) break;
    sent = Reply(channel, Answer(**executor, *request, extra));
  }
  if (extra.finish) extra.finish();
  return 0;
}

}  // namespace tensorsift::worker
