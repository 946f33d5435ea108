#ifndef TENSORSIFT_FUZZ_WORKER_SERVER_H_
#define TENSORSIFT_FUZZ_WORKER_SERVER_H_

#include <memory>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "engine/graph/engine.h"

namespace tensorsift {

using EngineOr = absl::StatusOr<std::unique_ptr<Engine>>;

// A worker's whole life: opens the engine, and answers the process that started
// this one until it hangs up. Returns the exit code.
int Serve(absl::FunctionRef<EngineOr()> open_engine);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_SERVER_H_
