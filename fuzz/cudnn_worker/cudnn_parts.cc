// Replaces dlopen in the worker, so that all of cuDNN's sublibraries come from
// the one cuDNN that was chosen.
//
// cuDNN first looks for a sublibrary by its full version, as in
// "libcudnn_graph.so.9.14.0", but its wheels have only "libcudnn_graph.so.9".
// If the system has the same release, perhaps built for another CUDA, a wheel's
// libcudnn would load the system's sublibraries. This dlopen shortens such
// names, so that the search finds the chosen folder first.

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

// The symbol is dlopen, but the function has another name in C++. There dlopen
// is declared noexcept, which would rule out the tail call below.
extern "C" void* OpenLibrary(const char* file, int mode) asm("dlopen");
void* OpenLibrary(const char* file, int mode) {
  static const auto kOpen =
      reinterpret_cast<void* (*)(const char*, int)>(dlsym(RTLD_NEXT, "dlopen"));
  // The dynamic loader takes the search path from the library that called
  // dlopen, so this function must not leave a frame on the stack.
  [[clang::musttail]] return kOpen(WithoutMinorVersion(file), mode);
}
