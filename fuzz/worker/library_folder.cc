#include "fuzz/worker/library_folder.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <system_error>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "engine/graph/status_macros.h"

namespace tensorsift {

namespace {

// A conda environment keeps a C++ runtime beside its cuDNN, which may be too
// old for the workers. This gives the one that this process runs on, if the
// search path would put an older one in its place. Otherwise it is empty.
Path CppRuntimeToPreload(const std::string& search_path) {
  constexpr const char* kName = "libstdc++.so.6";
  std::error_code error;
  link_map* loaded = nullptr;
  void* library = dlopen(kName, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr ||
      dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0)
    return {};
  const Path own = std::filesystem::canonical(loaded->l_name, error);
  for (const absl::string_view folder : absl::StrSplit(search_path, ':')) {
    const Path other =
        std::filesystem::canonical(Path(std::string(folder)) / kName, error);
    // The real file's name ends in its version, such as 6.0.29.
    if (!error)
      return strverscmp(other.filename().c_str(), own.filename().c_str()) < 0
                 ? own
                 : Path();
  }
  return {};
}

// The folder from which the loader would take cuDNN. Empty if it is in none.
Path FirstCudnnFolder(const std::string& search_path) {
  for (const absl::string_view folder : absl::StrSplit(search_path, ':')) {
    if (Exists(Path(std::string(folder)) / kJitLibraries.front()))
      return std::string(folder);
  }
  return {};
}

}  // namespace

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

  std::vector<std::string> folders = {
      libraries, std::string(absl::NullSafeStringView(
                     std::getenv(kPythonLibrariesVariable)))};
  // A child's children must not put them before `folder`.
  if (!folders.back().empty()) variables[kPythonLibrariesVariable] = "";
  if (folder.empty() && folders.back().empty()) return variables;
  folders.emplace_back(
      absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH")));
  std::erase(folders, "");
  variables["LD_LIBRARY_PATH"] = absl::StrJoin(folders, ":");
  if (const Path runtime = CppRuntimeToPreload(variables["LD_LIBRARY_PATH"]);
      !runtime.empty())
    variables["LD_PRELOAD"] =
        absl::StrCat(runtime.string(), " ",
                     absl::NullSafeStringView(std::getenv("LD_PRELOAD")));
  // Unless it is told, cuDNN looks for the missing engines in other folders.
  if (folder.empty())
    libraries = FirstCudnnFolder(variables["LD_LIBRARY_PATH"]);
  if (!libraries.empty() && Exists(libraries / kJitLibraries.back()) &&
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
