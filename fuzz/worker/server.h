// The child's side of a worker: the loop that answers a WorkerClient's requests
// with an executor.

#ifndef TENSORSIFT_FUZZ_WORKER_SERVER_H_
#define TENSORSIFT_FUZZ_WORKER_SERVER_H_

#include <functional>
#include <memory>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "engine/graph/executor.h"
#include "fuzz/system/channel.h"

namespace tensorsift::worker {

using ExecutorOr = absl::StatusOr<std::unique_ptr<Executor>>;

// Lets a worker answer calls other than "plan", "build" and "execute".
struct ExtraCalls {
  // Returns the "value" of the reply to such a request.
  std::function<absl::StatusOr<nlohmann::json>(Executor&, const sys::Message&)>
      answer;
  // Called after the last request, while the executor is still open.
  std::function<void()> finish;
};

// The main function of a worker. It opens the executor, and answers the parent
// process until that closes the channel. Returns the exit code.
int Serve(absl::FunctionRef<ExecutorOr()> open_executor,
          const ExtraCalls& extra = {});

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_SERVER_H_
