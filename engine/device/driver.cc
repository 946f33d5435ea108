// Finds the driver's functions with dlopen, and sorts the driver's errors into
// kernels' faults and the harness's failures.

#include "engine/device/driver.h"

#include <dlfcn.h>

#include <filesystem>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/executor.h"
#include "engine/graph/status_macros.h"

// cuda.h renames most functions to their current versions by macro.
#define TS_SYMBOL(function) TS_QUOTE(function)
#define TS_QUOTE(text) #text

namespace tensorsift::device {
namespace {

constexpr const char* kDriverLibrary = "libcuda.so.1";

// CUDA_ERROR_TENSOR_MEMORY_LEAK, which the headers have from CUDA 12.8 on.
constexpr int kTensorMemoryLeak = 721;

// Returns whether the error comes from a kernel that went wrong on the GPU.
bool IsFault(int result) {
  switch (result) {
    case kTensorMemoryLeak:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
      return true;
    default:
      return false;
  }
}

}  // namespace

absl::Status Driver::Check(CUresult result, absl::string_view action) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS)
    name = "an unknown CUDA error";
  if (result == CUDA_ERROR_ILLEGAL_INSTRUCTION)
    return WithDetail({kDeviceFault, name}, Detail::kIllegalInstruction);
  if (IsFault(result)) return {kDeviceFault, name};
  return {result == CUDA_ERROR_OUT_OF_MEMORY
              ? absl::StatusCode::kResourceExhausted
              : absl::StatusCode::kInternal,
          absl::StrCat("could not ", action, ": ", name)};
}

absl::StatusOr<Driver> LoadDriver() {
  void* library = dlopen(kDriverLibrary, RTLD_NOW);
  if (library == nullptr) {
    return absl::NotFoundError("no CUDA driver is installed");
  }
  Driver driver;
  const char* lacking = nullptr;
  // Drivers before 12.8 have cuEventElapsedTime under its plain name alone.
  const auto find = [&](const char* versioned, const char* plain) {
    void* function = dlsym(library, versioned);
    if (function == nullptr) function = dlsym(library, plain);
    if (function == nullptr) lacking = plain;
    return function;
  };
#define TS_LOAD(function)                                        \
  driver.function = reinterpret_cast<decltype(driver.function)>( \
      find(TS_SYMBOL(function), #function));
  TS_DRIVER_FUNCTIONS(TS_LOAD)
#undef TS_LOAD
  // A missing GPU is reported before a missing function, so that planning
  // without a GPU works however old the driver is.
  const CUresult result =
      driver.cuInit == nullptr ? CUDA_SUCCESS : driver.cuInit(0);
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) {
    return absl::NotFoundError("the CUDA driver sees no GPU");
  }
  if (lacking != nullptr)
    return absl::InternalError(
        absl::StrCat("the CUDA driver is too old: it lacks ", lacking));

  TS_RETURN_IF_ERROR(driver.Check(result, "start the CUDA driver"));
  return driver;
}

absl::Status EnsureDriverIsLoadable() {
  if (dlopen(kDriverLibrary, RTLD_NOW) != nullptr) return absl::OkStatus();
  std::error_code ignored;
  const std::filesystem::path stand_in =
      std::filesystem::read_symlink("/proc/self/exe", ignored)
          .parent_path()
          .parent_path() /
      "lib/tensorsift/no-driver" / kDriverLibrary;
  // Once the stand-in is loaded, cuDNN's own dlopen finds it by its soname.
  if (dlopen(stand_in.c_str(), RTLD_NOW) != nullptr) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(
      "there is no CUDA driver, and no stand-in at ", stand_in.string()));
}

}  // namespace tensorsift::device
