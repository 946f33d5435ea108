// Loads CUPTI at run time and subscribes to the driver's launch calls. A build
// without CUPTI's headers gets a version that never opens.

#include "engine/device/kernel_names.h"

#include <absl/strings/str_cat.h>

#include "engine/device/cupti.h"

#if __has_include(<cupti_callbacks.h>)
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#endif

namespace tensorsift::device {

namespace {

// Where the calling thread's launches are recorded, or null. Other threads may
// launch kernels at the same time.
// NOLINTNEXTLINE(*-non-const-global-variables)
thread_local std::set<std::string>* recorded_names = nullptr;

}  // namespace

absl::Status KernelNames::Record(absl::FunctionRef<absl::Status()> launch,
                                 std::set<std::string>& names) {
  recorded_names = &names;
  absl::Status status = launch();
  recorded_names = nullptr;
  return status;
}

#if __has_include(<cupti_callbacks.h>)

namespace {

void OnDriverCall(void* /*listener*/, CUpti_CallbackDomain /*domain*/,
                  CUpti_CallbackId /*call*/, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (recorded_names != nullptr && call.callbackSite == CUPTI_API_ENTER &&
      call.symbolName != nullptr)
    recorded_names->insert(call.symbolName);
}

}  // namespace

absl::StatusOr<std::unique_ptr<KernelNames>> KernelNames::Open(int cuda_major) {
  void* library = LoadCupti(cuda_major);
  if (library == nullptr) return absl::NotFoundError("CUPTI is not installed");
  const auto subscribe = TS_CUPTI_FUNCTION(library, cuptiSubscribe);
  const auto unsubscribe = TS_CUPTI_FUNCTION(library, cuptiUnsubscribe);
  const auto enable = TS_CUPTI_FUNCTION(library, cuptiEnableCallback);
  if (subscribe == nullptr || unsubscribe == nullptr || enable == nullptr)
    return absl::NotFoundError("the installed CUPTI has no callbacks");

  std::unique_ptr<KernelNames> listener(new KernelNames);
  CUpti_SubscriberHandle handle = nullptr;
  CUptiResult result = subscribe(&handle, OnDriverCall, nullptr);
  if (result == CUPTI_SUCCESS)
    listener->unsubscribe_ = Release([=] { unsubscribe(handle); });
  for (CUpti_CallbackId call :
       {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz}) {
    if (result == CUPTI_SUCCESS)
      result = enable(1, handle, CUPTI_CB_DOMAIN_DRIVER_API, call);
  }
  if (result != CUPTI_SUCCESS)
    return absl::UnavailableError(
        absl::StrCat("CUPTI declined, with error ", result));
  return listener;
}

#else

absl::StatusOr<std::unique_ptr<KernelNames>> KernelNames::Open(
    int /*cuda_major*/) {
  return absl::NotFoundError("this build found no CUPTI headers");
}

#endif

}  // namespace tensorsift::device
