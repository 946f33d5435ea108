// tensorsift_worker [DEFECT]: holds cuDNN, or a self-test's kernel.

#include "engine/cudnn/cudnn_engine.h"
#include "fuzz/worker/self_test.h"
#include "fuzz/worker/server.h"

int main(int argc, char** argv) {
  using tensorsift::Defect;
  const auto defect = tensorsift::FromName<Defect>(argc > 1 ? argv[1] : "");
  return tensorsift::Serve([&] {
    return defect ? tensorsift::OpenSelfTestEngine(*defect)
                  : tensorsift::OpenCudnnEngine(
                        tensorsift::DeviceUse::kGpuIfPresent);
  });
}
