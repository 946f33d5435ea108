// tensorsift_mlir_worker [--keep=DIR]: holds the MLIR that the build found.

#include "fuzz/worker/compilers.h"
#include "fuzz/worker/server.h"

int main(int argc, char** argv) {
  return tensorsift::Serve([&] {
    return tensorsift::OpenMlirEngineFor({argv + 1, argv + argc},
                                         tensorsift::OpenLinkedCompiler);
  });
}
