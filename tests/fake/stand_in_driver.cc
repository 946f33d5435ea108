// A libcuda.so.1 for the tests of the recorder, whose GPU memory is the host's.
// It has one stream, which runs its work at once unless it is being captured.

#include <bit>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#include <cuda.h>

#include "fuzz/recorder/scan.h"

namespace {

bool is_capturing = false;
std::vector<std::function<void()>> captured_work;

CUresult Queue(const std::function<void()>& work) {
  if (is_capturing) {
    captured_work.push_back(work);
  } else {
    work();
  }
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-named-parameter,readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
extern "C" {

void StandInSetCapturing(bool value) { is_capturing = value; }
void StandInLaunchGraph() {
  for (const auto& work : captured_work) work();
}

CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus* status,
                                   cuuint64_t* id, CUgraph*,
                                   const CUgraphNode**, size_t*) {
  *status = is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                         : CU_STREAM_CAPTURE_STATUS_NONE;
  *id = 7;
  return CUDA_SUCCESS;
}

int stand_in_synchronizations = 0;  // NOLINT(*-non-const-global-variables)

CUresult cuStreamSynchronize(CUstream) {
  ++stand_in_synchronizations;
  // A real capture would be ruined.
  if (is_capturing) std::abort();
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) {
  return CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char*) {
  *function = reinterpret_cast<CUfunction>(&is_capturing);
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
  *memory = std::malloc(bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream) {
  return Queue([=] {
    std::memcpy(std::bit_cast<void*>(to), std::bit_cast<void*>(from), bytes);
  });
}

CUresult cuLaunchHostFunc(CUstream, CUhostFn function, void* argument) {
  return Queue([=] { function(argument); });
}

// The recorder launches only the kernel that scans a tensor.
CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, unsigned, CUstream,
                        void** arguments, void**) {
  const auto& walk = *static_cast<tensorsift::recorder::Walk*>(arguments[1]);
  for (int64_t i = 0; i < walk.elements; ++i) {
    if (walk.IsNonFinite(tensorsift::recorder::BitsOf(
            *static_cast<char**>(arguments[0]), walk, i)))
      **static_cast<uint32_t**>(arguments[2]) = 1;
  }
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-named-parameter,readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
