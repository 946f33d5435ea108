// Finds the functions of cuDNN and of the CUDA driver that the program has
// loaded, past the recorder's own functions of the same names.

#ifndef TENSORSIFT_FUZZ_RECORDER_REAL_FUNCTIONS_H_
#define TENSORSIFT_FUZZ_RECORDER_REAL_FUNCTIONS_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tensorsift::recorder {

// These call the C library's dlsym and dlopen.
using DlsymFunction = void*(void*, const char*);
using DlopenFunction = void*(const char*, int);
DlsymFunction* RealDlsym();
DlopenFunction* RealDlopen();

// Returns how many libraries the process has loaded so far.
uint64_t CountOfLoads();
// Returns the paths of the loaded libraries whose names start with `prefix`.
std::vector<std::string> LoadedLibraries(const char* prefix);

// Returns the names of the functions that the loaded libcudnn.so exports, among
// other names. Returns none if it is not loaded.
std::vector<std::string_view> NamesInLibcudnn();

// Returns the function, or null if its library is not loaded.
void* FindRealFunction(const char* name);

// Remembers the result of FindRealFunction, once there is one.
template <typename Function>
Function* CachedRealFunction(std::atomic<void*>& cache, const char* name) {
  if (cache == nullptr) cache = FindRealFunction(name);
  return reinterpret_cast<Function*>(cache.load());
}

// The real function of this name. The name is expanded first, because cuda.h
// maps some names to versioned ones.
#define TS_REAL(name) TS_REAL_EXPANDED(name)
#define TS_REAL_EXPANDED(name)                                 \
  ([] {                                                        \
    static std::atomic<void*> cache;                           \
    return CachedRealFunction<decltype(::name)>(cache, #name); \
  }())

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_REAL_FUNCTIONS_H_
