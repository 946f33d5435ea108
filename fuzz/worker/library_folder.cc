#include "fuzz/worker/library_folder.h"

#include <cstdlib>
#include <system_error>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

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
  Path libraries;
  if (!folder.empty()) {
    TS_ASSIGN_OR_RETURN(libraries, LibraryFolder(folder));
  }
  // The Python package names the folders of its environment's libraries so.
  constexpr const char* kOfPython = "TENSORSIFT_LIBRARY_PATH";
  std::vector<std::string> folders = {
      libraries, std::string(absl::NullSafeStringView(std::getenv(kOfPython)))};
  // A child's children must not put them before `folder`.
  if (!folders.back().empty()) variables[kOfPython] = "";
  if (folder.empty() && folders.back().empty()) return variables;
  folders.emplace_back(
      absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH")));
  std::erase(folders, "");
  variables["LD_LIBRARY_PATH"] = absl::StrJoin(folders, ":");
  // Unless it is told, cuDNN looks for the missing engines in other folders.
  if (!folder.empty() && Exists(libraries / kJitLibraries.back()) &&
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
