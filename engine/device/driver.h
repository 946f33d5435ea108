// Loads the CUDA driver at run time, so that the programs start on a host
// without one.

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
  X(cuDeviceGetAttribute) X(cuMemsetD8Async) \
  X(cuFuncSetAttribute) X(cuLaunchKernelEx)
// clang-format on

namespace tensorsift::device {
// Pointers to the driver's functions, under the functions' own names.
struct Driver {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TS_DECLARE(function) decltype(&::function) function = nullptr;
  TS_DRIVER_FUNCTIONS(TS_DECLARE)
#undef TS_DECLARE

  // Converts a driver call's result. A kernel's fault becomes kDeviceFault, and
  // any other error reads "could not `action`" and is the harness's own.
  absl::Status Check(CUresult result, absl::string_view action) const;
};

// Loads and initialises the driver. Fails as not found when there is no driver
// or no GPU, and with another code when a GPU is there but does not work.
absl::StatusOr<Driver> LoadDriver();

// cuDNN offers its runtime-compiled engines only when a driver can be loaded,
// even to plan without one. On a host that has no driver, this function loads
// a library whose functions all fail.
absl::Status EnsureDriverIsLoadable();

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_DRIVER_H_
