#include "engine/cudnn/libraries.h"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <system_error>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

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

int CollectCudnnFolder(dl_phdr_info* library, size_t /*size*/, void* folders) {
  const std::filesystem::path path = library->dlpi_name;
  if (path.filename().string().starts_with("libcudnn")) {
    std::error_code ignored;
    static_cast<std::set<std::string>*>(folders)->insert(
        std::filesystem::canonical(path, ignored).parent_path());
  }
  return 0;
}

bool IsJitOnly(const std::filesystem::path& folder) {
  std::error_code ignored;
  return absl::StrContains(
             absl::NullSafeStringView(std::getenv("CUDNN_LIB_CONFIG")),
             "JIT") ||
         !std::filesystem::exists(folder / "libcudnn_engines_precompiled.so.9",
                                  ignored);
}

}  // namespace

std::string CudaVersionText(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

absl::StatusOr<Environment> DescribeLibraries() {
  const size_t loaded = cudnnGetVersion();
  // This loads the library that holds the graph API, so its folder is seen too.
  if (const cudnnStatus_t status = cudnnGraphVersionCheck();
      status != CUDNN_STATUS_SUCCESS) {
    return absl::InternalError(
        absl::StrCat("cuDNN did not load: ", cudnnGetErrorString(status)));
  }
  std::set<std::string> folders;
  dl_iterate_phdr(CollectCudnnFolder, &folders);
  if (folders.size() != 1) {
    return absl::InternalError(
        absl::StrCat("cuDNN was loaded from several folders: ",
                     absl::StrJoin(folders, ", ")));
  }
  int cuda = 0;
  if (cudaRuntimeGetVersion(&cuda) != cudaSuccess) cuda = CUDART_VERSION;

  Environment environment;
  environment.cuda = CudaVersionText(cuda);
  environment.cudnn = CudnnVersionText(loaded);
  environment.cudnn_path = *folders.begin();
  environment.cudnn_config = IsJitOnly(environment.cudnn_path) ? "jit" : "full";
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
