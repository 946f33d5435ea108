// The program tensorsift_worker, which runs cuDNN for a WorkerClient. Its one
// optional argument is --name-kernels, --versions, or the name of a Defect,
// with which it runs that self-test instead of cuDNN.

#include <iostream>

#include "engine/cudnn/cudnn_executor.h"
#include "fuzz/checker/service.h"
#include "fuzz/worker/frontends.h"
#include "fuzz/worker/protocol.h"
#include "fuzz/worker/self_test.h"

int main(int argc, char** argv) {
  using tensorsift::cudnn::DeviceUse;
  using tensorsift::worker::Defect;
  const absl::string_view argument = argc > 1 ? argv[1] : "";
  if (argument == tensorsift::worker::kVersionsFlag) {
    std::cout << tensorsift::cudnn::LibraryVersions() << "\n";
    return 0;
  }
  const auto defect = tensorsift::FromName<Defect>(argument);
  const DeviceUse use = argument == tensorsift::worker::kNameKernelsFlag
                            ? DeviceUse::kGpuNamingKernels
                            : DeviceUse::kGpuIfPresent;
  return tensorsift::checker::ServeWithChecker([&] {
    return defect ? tensorsift::worker::OpenSelfTestExecutor(*defect)
                  : tensorsift::cudnn::OpenCudnnExecutor(use);
  });
}
