// The program tensorsift_ptx_worker, which runs MLIR's cases for a WorkerClient
// without being linked with MLIR. Its PTX comes from the mlir-opt that
// --mlir-opt names, or from the stored kernels that --kernels names.

#include "fuzz/worker/compilers.h"
#include "fuzz/worker/server.h"

int main(int argc, char** argv) {
  return tensorsift::worker::Serve([&] {
    return tensorsift::worker::OpenMlirExecutorFromFlags(
        {argv + 1, argv + argc}, nullptr);
  });
}
