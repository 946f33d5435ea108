// Finds the CUDA runtime and NVRTC, and adapts the two functions whose
// interface differs between CUDA 12 and CUDA 13.

#include "engine/cudnn/cuda_runtime.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <type_traits>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include "engine/graph/status_macros.h"

namespace tensorsift::cudnn {

namespace {

constexpr int kOldestMajor = 12;
constexpr int kMajorOfHeaders = CUDART_VERSION / 1000;

std::string VersionedName(absl::string_view library, int major) {
  return absl::StrCat(library, ".so.", major);
}

absl::Status NotInstalled(absl::string_view library) {
  const int major = CudaMajorOfCudnn();
  return absl::InternalError(absl::StrCat(
      "this cuDNN is built for CUDA ", major, ", and ",
      VersionedName(library, major),
      " could not be loaded. Run: pip install 'tensorsift[cuda",
      major == 12 ? "12" : "", "]', or add its folder to LD_LIBRARY_PATH"));
}

absl::Status FindFunctions(CudaRuntime& runtime) {
  absl::Status status;
  const auto find = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
        dlsym(runtime.library, name));
    if (function == nullptr)
      status.Update(absl::InternalError(
          absl::StrCat(runtime.name, " has no function ", name)));
  };
  cudaError_t (*get_version)(int*) = nullptr;
  find(get_version, "cudaRuntimeGetVersion");
  find(runtime.get_error_name, "cudaGetErrorName");
  find(runtime.get_last_error, "cudaGetLastError");
  find(runtime.get_device_attribute, "cudaDeviceGetAttribute");
  find(runtime.get_device, "cudaGetDevice");
  find(runtime.allocate, "cudaMalloc");
  find(runtime.free, "cudaFree");
  find(runtime.copy_async, "cudaMemcpyAsync");
  find(runtime.fill_async, "cudaMemsetAsync");
  find(runtime.synchronize, "cudaDeviceSynchronize");
  find(runtime.begin_capture, "cudaStreamBeginCapture");
  find(runtime.end_capture, "cudaStreamEndCapture");
  find(runtime.create_graph, "cudaGraphCreate");
  find(runtime.destroy_graph, "cudaGraphDestroy");
  find(runtime.instantiate_graph, "cudaGraphInstantiate");
  find(runtime.launch_graph, "cudaGraphLaunch");
  find(runtime.destroy_graph_instance, "cudaGraphExecDestroy");
  if (status.ok()) get_version(&runtime.version);
  return status;
}

// Opens the first usable CUDA runtime. cuDNN has its own runtime linked in, so
// any version works beside it. A runtime that is newer than this build's
// headers would overrun the frontend's structures, so none is tried.
absl::StatusOr<CudaRuntime> OpenRuntime() {
  for (const int major : {std::min(CudaMajorOfCudnn(), kMajorOfHeaders),
                          kMajorOfHeaders, kOldestMajor}) {
    CudaRuntime runtime{.name = VersionedName("libcudart", major),
                        .version = 1000 * major};
    runtime.library = dlopen(runtime.name.c_str(), RTLD_NOW);
    if (runtime.library == nullptr) continue;
    TS_RETURN_IF_ERROR(FindFunctions(runtime));
    return runtime;
  }
  return NotInstalled("libcudart");
}

const absl::StatusOr<CudaRuntime>& OpenedRuntime() {
  static const auto* const kRuntime = new auto(OpenRuntime());
  return *kRuntime;
}

// Stands in for cudaGetDeviceProperties, whose structure has another layout in
// each major version. It fills the fields that the frontend reads.
cudaError_t GetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  for (const auto& [field, attribute] :
       {std::pair(&properties->major, cudaDevAttrComputeCapabilityMajor),
        {&properties->minor, cudaDevAttrComputeCapabilityMinor},
        {&properties->multiProcessorCount, cudaDevAttrMultiProcessorCount}}) {
    if (const cudaError_t error =
            Cudart().get_device_attribute(field, attribute, device);
        error != cudaSuccess)
      return error;
  }
  return cudaSuccess;
}

// Stands in for CUDA 12's cudaGraphNodeGetDependentNodes, whose third argument
// is the count. CUDA 13 put edge data before the count. Older frontends call it
// as CUDA 13 does, always with null edge data, and newer ones as CUDA 12 does.
cudaError_t GetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                              size_t* third, size_t* fourth) {
  const auto get = reinterpret_cast<cudaError_t (*)(cudaGraphNode_t,
                                                    cudaGraphNode_t*, size_t*)>(
      dlsym(Cudart().library, "cudaGraphNodeGetDependentNodes"));
  return get(node, nodes, third != nullptr ? third : fourth);
}

}  // namespace

int CudaMajorOfCudnn() {
  return static_cast<int>(cudnnGetCudartVersion() / 1000);
}

absl::Status LoadCudaRuntime() { return OpenedRuntime().status(); }

const CudaRuntime& Cudart() { return OpenedRuntime().value(); }

std::optional<int> CurrentSm() {
  int device = 0;
  cudaDeviceProp properties{};
  if (!LoadCudaRuntime().ok() || Cudart().get_device(&device) != cudaSuccess ||
      GetDeviceProperties(&properties, device) != cudaSuccess)
    return std::nullopt;
  return 10 * properties.major + properties.minor;
}

absl::Status LoadNvrtc() {
  void* library =
      dlopen(VersionedName("libnvrtc", CudaMajorOfCudnn()).c_str(), RTLD_NOW);
  // An NVRTC that the program has linked or preloaded takes precedence, because
  // cuDNN's calls resolve to it.
  void* get_version = dlsym(RTLD_DEFAULT, "nvrtcVersion");
  if (get_version == nullptr && library != nullptr)
    get_version = dlsym(library, "nvrtcVersion");
  int major = 0;
  int minor = 0;
  Dl_info nvrtc{};
  if (get_version == nullptr || dladdr(get_version, &nvrtc) == 0 ||
      reinterpret_cast<int (*)(int*, int*)>(get_version)(&major, &minor) != 0)
    return NotInstalled("libnvrtc");
  // NVRTC asks for its builtins by name, and the wheel of 13.0 does not look in
  // its own folder. Without them every kernel would seem not to compile.
  const std::string name =
      absl::StrCat("libnvrtc-builtins.so.", major, ".", minor);
  const auto beside =
      std::filesystem::path(nvrtc.dli_fname).replace_filename(name);
  if (dlopen(beside.c_str(), RTLD_NOW) != nullptr ||
      dlopen(name.c_str(), RTLD_NOW) != nullptr)
    return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat(nvrtc.dli_fname, " can compile no kernel without ", name,
                   "; add its folder to LD_LIBRARY_PATH"));
}

void* OpenForFrontend(const char* name, int flags) {
  if (absl::StartsWith(name, "libnvrtc.so"))
    return dlopen(VersionedName("libnvrtc", CudaMajorOfCudnn()).c_str(), flags);
  if (absl::StartsWith(name, "libcudart.so") && name != Cudart().name)
    return nullptr;
  return dlopen(name, flags);
}

void* FindForFrontend(void* library, const char* name) {
  if (!OpenedRuntime().ok() || library != Cudart().library)
    return dlsym(library, name);
  if (Cudart().version / 1000 != kMajorOfHeaders) {
    if (absl::StartsWith(name, "cudaGetDeviceProperties"))
      return reinterpret_cast<void*>(&GetDeviceProperties);
    if (absl::string_view(name) == "cudaGraphNodeGetDependentNodes")
      return reinterpret_cast<void*>(&GetDependentNodes);
  }
  if (void* function = dlsym(library, name)) return function;
  throw MissingCudaFunction(
      absl::StrCat(Cudart().name, " has no function ", name));
}

}  // namespace tensorsift::cudnn
