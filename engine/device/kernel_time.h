// Measures the time that kernels run on the GPU, without the gaps between them.

#ifndef TENSORSIFT_ENGINE_DEVICE_KERNEL_TIME_H_
#define TENSORSIFT_ENGINE_DEVICE_KERNEL_TIME_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace tensorsift::device {

// Calls `run`, which must wait for the kernels that it launches, and returns
// the sum of their durations. Returns zero if the build or the machine has no
// CUPTI, or if a profiler is already using it.
absl::StatusOr<absl::Duration> MeasureKernelTime(
    int cuda_major, absl::FunctionRef<absl::Status()> run);

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_KERNEL_TIME_H_
