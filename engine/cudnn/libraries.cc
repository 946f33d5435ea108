// Inspects the loaded shared libraries to identify the cuDNN installation in
// use.

#include "engine/cudnn/libraries.h"

#include <dlfcn.h>
#include <link.h>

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
#include <cudnn.h>

#include "engine/cudnn/cuda_runtime.h"
#include "engine/graph/status_macros.h"

namespace cudnn_frontend {
// The frontend looks up cuDNN's functions through this handle. RTLD_DEFAULT
// finds the cuDNN that the program is linked with. The symbol is weak, so an
// application may define its own.
// NOLINTNEXTLINE(misc-use-internal-linkage)
[[gnu::weak]] void* cudnn_dlhandle = RTLD_DEFAULT;
}  // namespace cudnn_frontend

namespace tensorsift::cudnn {
namespace {

int CollectCudnnPath(dl_phdr_info* library, size_t /*size*/, void* paths) {
  const absl::string_view path = library->dlpi_name;
  if (absl::StartsWith(path.substr(path.rfind('/') + 1), "libcudnn"))
    static_cast<std::set<std::string>*>(paths)->emplace(path);
  return 0;
}

}  // namespace

std::string CudaVersionText(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

absl::StatusOr<std::string> LoadedCudnnFolder() {
  std::set<std::string> paths;
  dl_iterate_phdr(CollectCudnnPath, &paths);
  // Resolving symbolic links is slow, so it is repeated only when the set of
  // paths changes.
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

bool HasCudnnPart(absl::string_view part) {
  std::error_code ignored;
  return std::filesystem::exists(absl::StrCat(LoadedCudnnFolder().value_or(""),
                                              "/libcudnn_", part, ".so.9"),
                                 ignored);
}

bool IsJitOnly() {
  return absl::StrContains(
             absl::NullSafeStringView(std::getenv("CUDNN_LIB_CONFIG")),
             "JIT") ||
         !HasCudnnPart("engines_precompiled");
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
  TS_RETURN_IF_ERROR(LoadCudaRuntime());
  TS_RETURN_IF_ERROR(LoadNvrtc());

  Environment environment;
  environment.cuda = CudaVersionText(Cudart().version);
  environment.cudnn = VersionText(loaded);
  environment.cudnn_path = folder;
  environment.cudnn_config = IsJitOnly() ? "jit" : "full";
  environment.cudnn_headers = VersionText(CUDNN_VERSION);
  if (loaded / 100 > CUDNN_VERSION / 100) {
    environment.warnings.push_back(
        absl::StrCat("cuDNN ", environment.cudnn, " is newer than the ",
                     environment.cudnn_headers,
                     " headers of this build, so its new ops stay off"));
  }
  return environment;
}

}  // namespace tensorsift::cudnn
