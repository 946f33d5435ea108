#include "engine/cudnn/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <nvrtc.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include "engine/graph/status_macros.h"

namespace cudnn_frontend {
// The frontend looks its functions up here, which is the cuDNN that is linked.
// An application that has a handle of its own keeps it.
// NOLINTNEXTLINE(misc-use-internal-linkage)
[[gnu::weak]] void* cudnn_dlhandle = RTLD_DEFAULT;
}  // namespace cudnn_frontend

namespace tensorsift {
namespace {

std::string CudnnVersionText(size_t version) {
  return absl::StrCat(version / 10000, ".", version / 100 % 100, ".",
                      version % 100);
}

int CollectCudnnPath(dl_phdr_info* library, size_t /*size*/, void* paths) {
  const absl::string_view path = library->dlpi_name;
  if (absl::StartsWith(path.substr(path.rfind('/') + 1), "libcudnn"))
    static_cast<std::set<std::string>*>(paths)->emplace(path);
  return 0;
}

// NVRTC asks for its builtins by name, and the wheel of 13.0 does not look in
// its own folder. Without them every kernel would seem not to compile.
absl::Status LoadNvrtcBuiltins() {
  int major = 0;
  int minor = 0;
  Dl_info nvrtc{};
  if (nvrtcVersion(&major, &minor) != NVRTC_SUCCESS ||
      dladdr(reinterpret_cast<void*>(&nvrtcVersion), &nvrtc) == 0)
    return absl::InternalError("NVRTC did not load");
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

}  // namespace

std::string CudaVersionText(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

absl::StatusOr<std::string> LoadedCudnnFolder() {
  std::set<std::string> paths;
  dl_iterate_phdr(CollectCudnnPath, &paths);
  // Resolving links is the slow part, and the paths seldom change.
  thread_local std::set<std::string> known_paths;
  thread_local std::map<std::string, std::string> by_folder;
  if (std::exchange(known_paths, paths) != paths) {
    for (const std::filesystem::path path : paths) {
      std::error_code ignored;
      by_folder.emplace(std::filesystem::canonical(path, ignored).parent_path(),
                        path.filename());
    }
  }
  if (by_folder.size() == 1) return by_folder.begin()->first;
  return absl::InternalError(
      absl::StrCat("cuDNN was loaded from several folders: ",
                   absl::StrJoin(by_folder, ", ", absl::PairFormatter("/"))));
}

bool IsJitOnly() {
  std::error_code ignored;
  return absl::StrContains(
             absl::NullSafeStringView(std::getenv("CUDNN_LIB_CONFIG")),
             "JIT") ||
         !std::filesystem::exists(LoadedCudnnFolder().value_or("") +
                                      "/libcudnn_engines_precompiled.so.9",
                                  ignored);
}

absl::StatusOr<Environment> DescribeLibraries() {
  const size_t loaded = cudnnGetVersion();
  // This loads the library that holds the graph API, so its folder is seen too.
  if (const cudnnStatus_t status = cudnnGraphVersionCheck();
      status != CUDNN_STATUS_SUCCESS) {
    return absl::InternalError(
        absl::StrCat("cuDNN did not load: ", cudnnGetErrorString(status)));
  }
  TS_ASSIGN_OR_RETURN(const std::string folder, LoadedCudnnFolder());
  TS_RETURN_IF_ERROR(LoadNvrtcBuiltins());
  int cuda = 0;
  if (cudaRuntimeGetVersion(&cuda) != cudaSuccess) cuda = CUDART_VERSION;

  Environment environment;
  environment.cuda = CudaVersionText(cuda);
  environment.cudnn = CudnnVersionText(loaded);
  environment.cudnn_path = folder;
  environment.cudnn_config = IsJitOnly() ? "jit" : "full";
  environment.cudnn_headers = CudnnVersionText(CUDNN_VERSION);
  if (loaded / 100 > CUDNN_VERSION / 100) {
    environment.warnings.push_back(
        absl::StrCat("cuDNN ", environment.cudnn, " is newer than the ",
                     environment.cudnn_headers,
                     " headers of this build, so its new ops stay off"));
  }
  return environment;
}

}  // namespace tensorsift
