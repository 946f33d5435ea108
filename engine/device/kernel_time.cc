// Adds up the records that CUPTI's activity API makes of each kernel.

#include "engine/device/kernel_time.h"

#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "engine/device/cupti.h"
#include "engine/graph/status_macros.h"

#if __has_include(<cupti_activity.h>)
#include <cupti_activity.h>
#endif

namespace tensorsift::device {

#if __has_include(<cupti_activity.h>)

namespace {

// CUPTI passes no argument of ours to its callbacks, so they share these.
decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
std::atomic<int64_t> kernel_nanoseconds = 0;

void GiveBuffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = size_t{1} << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;  // As many as fit.
}

void TakeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                size_t /*size*/, size_t filled) {
  CUpti_Activity* record = nullptr;
  while (next_record(buffer, filled, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    // Later versions of this record only append fields.
    const auto* kernel = reinterpret_cast<CUpti_ActivityKernel9*>(record);
    kernel_nanoseconds += static_cast<int64_t>(kernel->end - kernel->start);
  }
  std::free(buffer);
}

}  // namespace

absl::StatusOr<absl::Duration> MeasureKernelTime(
    int cuda_major, absl::FunctionRef<absl::Status()> run) {
  static void* const library = LoadCupti(cuda_major);
  if (library == nullptr) return absl::ZeroDuration();
  next_record = TS_CUPTI_FUNCTION(library, cuptiActivityGetNextRecord);
  if (TS_CUPTI_FUNCTION(library, cuptiActivityRegisterCallbacks)(
          GiveBuffer, TakeBuffer) != CUPTI_SUCCESS ||
      TS_CUPTI_FUNCTION(library, cuptiActivityEnable)(
          CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS)
    return absl::ZeroDuration();
  kernel_nanoseconds = 0;
  const absl::Status status = run();
  TS_CUPTI_FUNCTION(library,
                    cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  TS_CUPTI_FUNCTION(
      library, cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  TS_RETURN_IF_ERROR(status);
  return absl::Nanoseconds(kernel_nanoseconds.load());
}

#else

absl::StatusOr<absl::Duration> MeasureKernelTime(
    int /*cuda_major*/, absl::FunctionRef<absl::Status()> /*run*/) {
  return absl::ZeroDuration();
}

#endif

}  // namespace tensorsift::device
