// Keeps a worker on the one cuDNN that was chosen for it.
//
// cuDNN first looks for its parts by their full versions, as in
// "libcudnn_graph.so.9.14.0", and its wheels have only "libcudnn_graph.so.9".
// If the system has the same release, perhaps built for another CUDA, a wheel's
// libcudnn would get the system's parts. So the worker's dlopen shortens those
// names, and the search then finds the chosen folder first.

#include <dlfcn.h>

#include <string>

#include <absl/strings/match.h>
#include <absl/strings/string_view.h>

namespace {

const char* WithoutMinorVersion(const char* file) noexcept {
  constexpr absl::string_view kMajor = ".so.9";
  const absl::string_view name = absl::NullSafeStringView(file);
  const size_t major = name.find(kMajor);
  if (!absl::StartsWith(name, "libcudnn") || major == absl::string_view::npos)
    return file;
  thread_local std::string shortened;
  shortened = std::string(name.substr(0, major + kMajor.size()));
  return shortened.c_str();
}

}  // namespace

// It has a name of its own in C++, where dlopen is noexcept and so could make
// no tail call.
extern "C" void* OpenLibrary(const char* file, int mode) asm("dlopen");
void* OpenLibrary(const char* file, int mode) {
  static const auto kOpen =
      reinterpret_cast<void* (*)(const char*, int)>(dlsym(RTLD_NEXT, "dlopen"));
  // The loader takes the search path from whoever called, so this function must
  // leave no frame.
  [[clang::musttail]] return kOpen(WithoutMinorVersion(file), mode);
}
