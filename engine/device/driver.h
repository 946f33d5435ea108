#ifndef TENSORSIFT_ENGINE_DEVICE_DRIVER_H_
#define TENSORSIFT_ENGINE_DEVICE_DRIVER_H_

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <cuda.h>

// Every driver function that the project calls.
// clang-format off
#define TS_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuGetErrorName) \
  X(cuDriverGetVersion) X(cuDeviceGet) \
  X(cuDeviceGetName) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxSetCurrent) X(cuStreamCreate) \
  X(cuStreamDestroy) X(cuEventCreate) \
  X(cuEventDestroy) X(cuEventRecord) \
  X(cuEventSynchronize) X(cuModuleLoadData) \
  X(cuModuleUnload) X(cuModuleGetFunction) \
  X(cuLaunchKernel) X(cuMemAlloc) \
  X(cuMemFree) X(cuMemAllocHost) \
  X(cuMemFreeHost) X(cuMemcpyAsync) \
  X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) \
  X(cuMemAddressFree) X(cuMemCreate) \
  X(cuMemRelease) X(cuMemMap) \
  X(cuMemUnmap) X(cuMemSetAccess) \
  X(cuMemGetInfo) X(cuDeviceGetUuid) \
  X(cuEventElapsedTime) X(cuStreamWaitEvent) \
  X(cuDeviceGetAttribute)
// clang-format on

namespace tensorsift {
// The CUDA driver, loaded at run time so that programs start without one.
struct Driver {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TS_DECLARE(function) decltype(&::function) function = nullptr;
  TS_DRIVER_FUNCTIONS(TS_DECLARE)
#undef TS_DECLARE

  // A kernel's fault is kDeviceFault; other errors are the harness's.
  absl::Status Check(CUresult result, absl::string_view action) const;
};

// Not found when there is no driver or no GPU. A GPU that is there but does not
// work is another error.
absl::StatusOr<Driver> LoadDriver();

// cuDNN offers its runtime-compiled engines only when a driver can be loaded,
// even to plan without one. This loads an empty stand-in where there is none.
absl::Status EnsureDriverIsLoadable();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_DEVICE_DRIVER_H_
