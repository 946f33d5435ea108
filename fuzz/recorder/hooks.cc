// The functions that the recorder exports. `capture` preloads the recorder, so
// the dynamic loader gives the program these in place of cuDNN's. A program
// that looks its functions up with dlsym, as JAX does, gets them from dlsym.

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <type_traits>

#include <climits>
#include <cuda.h>
#include <cudnn.h>

#include "fuzz/recorder/call_scope.h"
#include "fuzz/recorder/cudnn_calls.h"
#include "fuzz/recorder/link.h"
#include "fuzz/recorder/real_functions.h"
#include "fuzz/recorder/wrapped_functions.h"

namespace tensorsift::recorder {
namespace {

// A function that the recorder exports.
struct Hook {
  std::string_view name;
  void* wrapper;
};

const Hook* FindHook(std::string_view name);

// A handler takes the call of the real function, that function's name, and the
// arguments.

cudnnStatus_t OnCreate(const RealCall& call, std::string_view /*name*/,
                       cudnnBackendDescriptorType_t type,
                       Descriptor* descriptor) {
  return RecordCreate(call, type, descriptor);
}

cudnnStatus_t OnDestroy(const RealCall& call, std::string_view /*name*/,
                        Descriptor descriptor) {
  return RecordDestroy(call, descriptor);
}

cudnnStatus_t OnSetAttribute(const RealCall& call, std::string_view /*name*/,
                             Descriptor descriptor,
                             cudnnBackendAttributeName_t attribute,
                             cudnnBackendAttributeType_t /*type*/,
                             int64_t count, const void* elements) {
  const cudnnStatus_t status = RecordAttribute(call, descriptor);
  if (status == CUDNN_STATUS_SUCCESS)
    NoteVariantPack(descriptor, attribute, count, elements);
  return status;
}

cudnnStatus_t OnGetAttribute(const RealCall& call, std::string_view /*name*/,
                             Descriptor descriptor, auto... /*others*/) {
  return RecordAttribute(call, descriptor);
}

cudnnStatus_t OnFinalize(const RealCall& call, std::string_view /*name*/,
                         Descriptor descriptor) {
  return RecordFinalize(call, descriptor);
}

cudnnStatus_t OnExecute(const RealCall& call, std::string_view /*name*/,
                        cudnnHandle_t handle, Descriptor plan,
                        Descriptor variant_pack) {
  return RecordExecute(call, handle, plan, variant_pack);
}

cudnnStatus_t OnPopulate(const RealCall& /*call*/, std::string_view /*name*/,
                         cudnnHandle_t handle, Descriptor plan,
                         Descriptor variant_pack, cudaGraph_t graph) {
  return RecordPopulate(handle, plan, variant_pack, graph);
}

cudnnStatus_t OnUpdate(const RealCall& /*call*/, std::string_view /*name*/,
                       cudnnHandle_t handle, Descriptor plan,
                       Descriptor variant_pack, cudaGraph_t graph) {
  return RecordUpdate(handle, plan, variant_pack, graph);
}

// Handles a call whose record has a setting that later records lack.
cudnnStatus_t OnSetting(const RealCall& call, std::string_view /*name*/,
                        auto... /*arguments*/) {
  const CallScope scope(
      [](std::string_view /*function*/, const std::string& record) {
        Send({Kind::kLog}, {record});
      });
  return call();
}

cudnnStatus_t OnLegacyCall(const RealCall& call, std::string_view name,
                           cudnnHandle_t handle, auto... /*others*/) {
  return RecordLegacyCall(call, name, handle);
}

// Handles a call that gives the program no result of a kernel, such as cuDNN's
// own search for the fastest algorithm.
cudnnStatus_t OnPreparation(const RealCall& call, std::string_view /*name*/,
                            auto... /*arguments*/) {
  const CallScope scope;
  const cudnnStatus_t status = call();
  ReportLibraries();
  return status;
}

// The recorder needs cuDNN's one callback itself, so the program's is not set.
cudnnStatus_t OnSetCallback(const RealCall& /*call*/, std::string_view /*name*/,
                            auto... /*arguments*/) {
  return CUDNN_STATUS_SUCCESS;
}

// The engines that cudnn-frontend has of its own give their kernels names that
// start with "cudnn", and load them outside any call of cuDNN.
CUresult OnKernelLookup(auto call, std::string_view /*name*/, auto /*kernel*/,
                        auto /*module*/, const char* kernel_name) {
  const CUresult result = call();
  if (result == CUDA_SUCCESS && !CallScope::IsAnyOpen() &&
      std::string_view(kernel_name).starts_with("cudnn") && IsConnected())
    Send({Kind::kLeftOut},
         {"the kernel ", std::string_view(kernel_name).substr(0, 60),
          " does not go through libcudnn, as those of the frontend's Python "
          "engines do not"});
  return result;
}

// The CUDA runtime gets all of the driver's functions from this one.
CUresult OnGetProcAddress(auto call, std::string_view /*name*/,
                          const char* symbol, void** function, int cuda_version,
                          auto... /*others*/) {
  const CUresult result = call();
  const bool is_itself =
      std::string_view(symbol) == "cuGetProcAddress" && cuda_version >= 12000;
  const Hook* hook = FindHook(is_itself ? "cuGetProcAddress_v2" : symbol);
  if (result == CUDA_SUCCESS && *function != nullptr && hook != nullptr)
    *function = hook->wrapper;
  return result;
}

void CountLeftOut(const char* function) {
  if (CallScope::IsRecording())
    Send({Kind::kLeftOut}, {function, ": no case makes this call"});
}

// Whether a call of a function with this type of result goes to its handler.
// Those of the driver always do.
template <typename Result>
bool IsHandled() {
  return std::is_same_v<Result, CUresult> || CallScope::IsRecording();
}

}  // namespace

// Defines a function with the type and the symbol of the one that it wraps.
// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define TS_DEFINE_WRAPPER(name, handler)                              \
  template <typename Function>                                        \
  struct Wrapper_##name;                                              \
  template <typename Result, typename... Arguments>                   \
  struct Wrapper_##name<Result(Arguments...)> {                       \
    static Result Call(Arguments... arguments) asm(#name) {           \
      const auto call = [&] { return TS_REAL(name)(arguments...); };  \
      return IsHandled<Result>() ? handler(call, #name, arguments...) \
                                 : call();                            \
    }                                                                 \
  };                                                                  \
  template struct Wrapper_##name<decltype(::name)>;
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)
TS_WRAPPED_FUNCTIONS(TS_DEFINE_WRAPPER)

// Defines a function that reports its call and jumps to the real one. Its
// parameters cover the registers that may hold arguments, and the jump leaves
// those on the stack in place, so it serves for any function.
#define TS_REGISTERS(I, F) \
  I a, I b, I c, I d, I e, I f, I g, I h, F s, F t, F u, F v, F w, F x, F y, F z
#define TS_DEFINE_COUNTER(name)                                            \
  int Count_##name(TS_REGISTERS(void*, double)) asm(#name);                \
  int Count_##name(TS_REGISTERS(void*, double)) {                          \
    static std::atomic<void*> cache;                                       \
    CountLeftOut(#name);                                                   \
    [[clang::musttail]] return CachedRealFunction<decltype(Count_##name)>( \
        cache, #name)(TS_REGISTERS(, ));                                   \
  }
TS_COUNTED_FUNCTIONS(TS_DEFINE_COUNTER)

namespace {

const Hook* FindHook(std::string_view name) {
  if (!name.starts_with("cu")) return nullptr;
#define TS_HOOK(name, handler) \
  Hook{#name, reinterpret_cast<void*>(Wrapper_##name<decltype(::name)>::Call)},
#define TS_COUNTER_HOOK(name) \
  Hook{#name, reinterpret_cast<void*>(Count_##name)},
  static const std::array kHooks = {TS_WRAPPED_FUNCTIONS(TS_HOOK)
                                        TS_COUNTED_FUNCTIONS(TS_COUNTER_HOOK)};
  for (const Hook& hook : kHooks) {
    if (hook.name == name) return &hook;
  }
  return nullptr;
}

// Returns the file of the chosen cuDNN that stands for the library `path`, or
// `path` itself if there is none.
const char* InChosenCudnn(const char* path) {
  const char* folder = std::getenv(kCudnnVariable);
  if (path == nullptr || folder == nullptr) return path;
  const char* name = path + (std::string_view(path).rfind('/') + 1);
  if (!std::string_view(name).starts_with("libcudnn")) return path;
  thread_local std::array<char, PATH_MAX> chosen;
  std::snprintf(chosen.data(), chosen.size(), "%s/%s", folder, name);
  return access(chosen.data(), R_OK) == 0 ? chosen.data() : path;
}

}  // namespace
}  // namespace tensorsift::recorder

// Where the loader searches depends on the library that calls it. The tail
// calls below leave the program as that caller.

extern "C" void* RecorderDlsym(void* library, const char* name) asm("dlsym");
extern "C" void* RecorderDlsym(void* library, const char* name) {
  namespace recorder = tensorsift::recorder;
  const recorder::Hook* hook = recorder::FindHook(name);
  if (hook == nullptr || library == RTLD_NEXT) [[clang::musttail]]
    return recorder::RealDlsym()(library, name);
  void* real = recorder::FindRealFunction(name);
  void* found = recorder::RealDlsym()(library, name);
  // Any other result is the function behind the one in libcudnn.so, which that
  // library is looking up.
  if (found != real && found != hook->wrapper) return found;
  return real == nullptr ? nullptr : hook->wrapper;
}

// Frameworks load the cuDNN of their own wheel by its path, which no search
// path overrides.
extern "C" void* RecorderDlopen(const char* path, int flags) asm("dlopen");
extern "C" void* RecorderDlopen(const char* path, int flags) {
  namespace recorder = tensorsift::recorder;
  [[clang::musttail]] return recorder::RealDlopen()(
      recorder::InChosenCudnn(path), flags);
}
