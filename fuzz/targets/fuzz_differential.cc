// The libFuzzer target that runs cases through cuDNN on the GPU, in a worker,
// and compares the results with the oracle's. As fuzz_mma, it tests MLIR
// instead.

#include <iostream>

#include "fuzz/targets/session.h"

namespace tensorsift::targets {

namespace {

worker::WorkerClient* OpenMlirWorker() {
  worker::WorkerOptions options = Session::Get().flags().worker;
  options.library = Library::kMlir;
  auto worker = worker::WorkerClient::Open(options);
  if (!worker.ok()) ExitWithError(worker.status());
  Session::Get().GenerateOnlyMlirCases();
  return worker->release();
}

worker::WorkerClient* OpenCudnnWorker() {
  worker::WorkerOptions options = Session::Get().flags().worker;
  options.name_kernels = true;
  options.keeps_spare = Session::Get().flags().supervised;
  if (options.keeps_spare) options.execute_grace = options.execute_deadline;
  auto worker = worker::WorkerClient::Open(options);
  if (!worker.ok()) ExitWithError(worker.status());
  if ((*worker)->environment().gpu.empty()) {
    // The campaign sets this flag when it found a GPU at its start.
    if (Session::Get().flags().needs_gpu)
      ExitWithError(absl::InternalError("the GPU has stopped answering"));
    std::cerr << "tensorsift: there is no GPU, so graphs are planned and no "
                 "kernel is executed\n";
  }
  return worker->release();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static worker::WorkerClient* const kWorker =
      Session::Get().flags().only_mlir ? OpenMlirWorker() : OpenCudnnWorker();
  return Session::Get().Test(*kWorker, AsText(data, size), kWorker);
}

}  // namespace tensorsift::targets
