// Searches the dynamic loader's list of libraries.

#include "fuzz/recorder/real_functions.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <bit>
#include <string_view>

namespace tensorsift::recorder {

namespace {

std::string_view FileName(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Since this version, the C library itself has dlsym and dlopen.
constexpr const char* kLoaderVersion = "GLIBC_2.34";

}  // namespace

DlsymFunction* RealDlsym() {
  return reinterpret_cast<DlsymFunction*>(
      dlvsym(RTLD_NEXT, "dlsym", kLoaderVersion));
}

DlopenFunction* RealDlopen() {
  return reinterpret_cast<DlopenFunction*>(
      dlvsym(RTLD_NEXT, "dlopen", kLoaderVersion));
}

std::vector<std::string> LoadedLibraries(const char* prefix) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(
            library->dlpi_name);
        return 0;
      },
      &paths);
  std::erase_if(paths, [&](const std::string& path) {
    return !FileName(path).starts_with(prefix);
  });
  return paths;
}

uint64_t CountOfLoads() {
  uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* count) {
        *static_cast<uint64_t*>(count) = library->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

std::vector<std::string_view> NamesInLibcudnn() {
  const std::vector<std::string> paths = LoadedLibraries("libcudnn.so");
  link_map* library = nullptr;
  if (paths.empty() ||
      dlinfo(RealDlopen()(paths[0].c_str(), RTLD_LAZY | RTLD_NOLOAD),
             RTLD_DI_LINKMAP, static_cast<void*>(&library)) != 0)
    return {};
  const char* strings = nullptr;
  size_t size = 0;
  for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL;
       ++entry) {
    if (entry->d_tag == DT_STRTAB)
      strings = std::bit_cast<const char*>(entry->d_un.d_ptr);
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  std::vector<std::string_view> names;
  for (size_t at = 0; strings != nullptr && at < size;
       at += names.back().size() + 1)
    names.emplace_back(strings + at);
  return names;
}

void* FindRealFunction(const char* name) {
  const bool is_cudnns = std::string_view(name).starts_with("cudnn");
  // libcudnn.so forwards to cuDNN's other libraries, and loads them as needed,
  // so it is asked first.
  for (const char* prefix : {is_cudnns ? "libcudnn.so" : "libcuda.so",
                             is_cudnns ? "libcudnn" : "libcuda.so"}) {
    for (const std::string& path : LoadedLibraries(prefix)) {
      // The handle is never closed, which keeps the function valid.
      void* library = RealDlopen()(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
      if (library == nullptr) continue;
      if (void* function = RealDlsym()(library, name)) return function;
    }
  }
  return nullptr;
}

}  // namespace tensorsift::recorder
