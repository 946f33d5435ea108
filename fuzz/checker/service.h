// The entry point of a worker that can also check plans on tensors that stay on
// its GPU.

#ifndef TENSORSIFT_FUZZ_CHECKER_SERVICE_H_
#define TENSORSIFT_FUZZ_CHECKER_SERVICE_H_

#include <absl/functional/function_ref.h>

#include "fuzz/worker/server.h"

namespace tensorsift::checker {

// Runs the worker's request loop as Serve does, with the checker's calls added.
int ServeWithChecker(absl::FunctionRef<worker::ExecutorOr()> open_executor);

}  // namespace tensorsift::checker

#endif  // TENSORSIFT_FUZZ_CHECKER_SERVICE_H_
