// The libFuzzer target that runs cudnn-frontend in this process under ASan and
// UBSan, with the real cuDNN backend planning for an H200. It needs no GPU and
// executes no kernel.

#include "engine/cudnn/cudnn_executor.h"
#include "engine/cudnn/plans.h"
#include "fuzz/targets/session.h"

namespace tensorsift::targets {

namespace {

Executor* OpenExecutor() {
  if (!Session::Get().flags().worker.cudnn.empty())
    ExitWithError(absl::InvalidArgumentError(
        "this target holds cuDNN itself: choose another with LD_LIBRARY_PATH"));
  auto executor = cudnn::OpenCudnnExecutor(cudnn::DeviceUse::kProfileOnly);
  if (!executor.ok()) ExitWithError(executor.status());
  Session::Get().OnlyLowerMostGraphsWith(cudnn::LowerWithFrontend);
  return executor->release();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Executor* const kEngine = OpenExecutor();
  return Session::Get().Test(*kEngine, AsText(data, size), /*worker=*/nullptr);
}

}  // namespace tensorsift::targets
