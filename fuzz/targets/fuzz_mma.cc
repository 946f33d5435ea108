// The libFuzzer target for MLIR's mma ops. A worker verifies and lowers each
// case and, where there is a GPU, runs it for comparison with the oracle.

#include <cstddef>
#include <cstdint>

#include "fuzz/targets/session.h"

namespace tensorsift::targets {
namespace {

worker::WorkerClient* OpenWorker() {
  worker::WorkerOptions options = Session::Get().flags().worker;
  options.library = Library::kMlir;
  auto worker = worker::WorkerClient::Open(options);
  if (!worker.ok()) ExitWithError(worker.status());
  Session::Get().GenerateOnlyMlirCases();
  return worker->release();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static worker::WorkerClient* const kWorker = OpenWorker();
  return Session::Get().Test(*kWorker, AsText(data, size), kWorker);
}

}  // namespace tensorsift::targets
