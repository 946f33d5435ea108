// The program tensorsift_mlir_worker, which runs the MLIR that it is linked
// with for a WorkerClient. With --keep=DIR it stores the kernels that it
// compiles.

#include "fuzz/worker/compilers.h"
#include "fuzz/worker/server.h"

int main(int argc, char** argv) {
  return tensorsift::worker::Serve([&] {
    return tensorsift::worker::OpenMlirExecutorFromFlags(
        {argv + 1, argv + argc}, tensorsift::mlir::OpenLinkedCompiler);
  });
}
