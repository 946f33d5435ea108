#include "fuzz/worker/library_folder.h"

#include <cstdlib>
#include <system_error>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"

namespace tensorsift {

absl::StatusOr<Path> LibraryFolder(const Path& folder) {
  for (const char* inside : {"", "lib", "lib64"}) {
    std::error_code error;
    const Path library =
        std::filesystem::canonical(folder / inside / "libcudnn.so.9", error);
    if (!error) return library.parent_path();
  }
  return absl::NotFoundError(absl::StrCat(
      "there is no libcudnn.so.9 in ", folder.string(), " or its lib folder"));
}

absl::StatusOr<std::map<std::string, std::string>> CudnnVariables(
    const Path& folder) {
  std::map<std::string, std::string> variables;
  if (folder.empty()) return variables;
  TS_ASSIGN_OR_RETURN(const Path libraries, LibraryFolder(folder));
  std::string& path = variables["LD_LIBRARY_PATH"] = libraries;
  if (const char* rest = std::getenv("LD_LIBRARY_PATH");
      rest != nullptr && *rest != 0)
    absl::StrAppend(&path, ":", rest);
  // Unless it is told, cuDNN looks for the missing engines in other folders.
  if (Exists(libraries / kJitLibraries.back()) &&
      !Exists(libraries / "libcudnn_engines_precompiled.so.9"))
    variables["CUDNN_LIB_CONFIG"] = "GRAPH_JIT_ONLY";
  return variables;
}

bool RunsJitOnly(const Path& folder) {
  const auto variables = CudnnVariables(folder);
  return (variables.ok() && variables->contains("CUDNN_LIB_CONFIG")) ||
         absl::StrContains(
             absl::NullSafeStringView(std::getenv("CUDNN_LIB_CONFIG")), "JIT");
}

}  // namespace tensorsift
