// tensorsift_worker [--name-kernels|--versions|DEFECT]: holds cuDNN, or a
// self-test's kernel.

#include <iostream>

#include "engine/cudnn/cudnn_engine.h"
#include "fuzz/checker/service.h"
#include "fuzz/worker/frontends.h"
#include "fuzz/worker/protocol.h"
#include "fuzz/worker/self_test.h"

int main(int argc, char** argv) {
  using tensorsift::Defect;
  using tensorsift::DeviceUse;
  const absl::string_view argument = argc > 1 ? argv[1] : "";
  if (argument == tensorsift::kVersionsFlag) {
    std::cout << tensorsift::LibraryVersions() << "\n";
    return 0;
  }
  const auto defect = tensorsift::FromName<Defect>(argument);
  const DeviceUse use = argument == tensorsift::kNameKernelsFlag
                            ? DeviceUse::kGpuNamingKernels
                            : DeviceUse::kGpuIfPresent;
  return tensorsift::ServeWithChecker([&] {
    return defect ? tensorsift::OpenSelfTestEngine(*defect)
                  : tensorsift::OpenCudnnEngine(use);
  });
}
