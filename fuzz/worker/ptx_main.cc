// tensorsift_ptx_worker FLAGS: runs the PTX of another mlir-opt, or stored PTX.
// It needs no MLIR to start.

#include "fuzz/worker/compilers.h"
#include "fuzz/worker/server.h"

int main(int argc, char** argv) {
  return tensorsift::Serve([&] {
    return tensorsift::OpenMlirEngineFor({argv + 1, argv + argc}, nullptr);
  });
}
