// Loads CUPTI, NVIDIA's library for profilers, at run time.

#ifndef TENSORSIFT_ENGINE_DEVICE_CUPTI_H_
#define TENSORSIFT_ENGINE_DEVICE_CUPTI_H_

#include <dlfcn.h>

#include <string>

#include <absl/strings/str_cat.h>

namespace tensorsift::device {

// Returns the library's handle, or null if it is not installed.
inline void* LoadCupti(int cuda_major) {
  const std::string name = absl::StrCat("libcupti.so.", cuda_major);
  // Some toolkits keep CUPTI where the loader does not look.
  for (const char* folder : {"", "/usr/local/cuda/extras/CUPTI/lib64/"}) {
    if (void* library = dlopen((folder + name).c_str(), RTLD_NOW))
      return library;
  }
  return nullptr;
}

// Returns the function of this name, or null if the library lacks it.
#define TS_CUPTI_FUNCTION(library, name) \
  reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_CUPTI_H_
