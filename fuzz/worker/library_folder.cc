// Builds the library search path, and the related variables, for a chosen
// cuDNN.

#include "fuzz/worker/library_folder.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <system_error>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "engine/graph/status_macros.h"

namespace tensorsift::worker {

namespace {

// Returns the file of this name in the first folder of `search_path` that has
// one, as the dynamic loader would, or an empty path.
sys::Path FindLibrary(const std::string& search_path, const char* name) {
  for (const absl::string_view folder : absl::StrSplit(search_path, ':')) {
    if (sys::Path file = sys::Path(std::string(folder)) / name;
        sys::Exists(file))
      return file;
  }
  return {};
}

// Returns the libstdc++ that this process runs on if `search_path` would put an
// older one in its place, and otherwise an empty path. A conda environment
// keeps a C++ runtime beside its cuDNN, and it may be too old for the workers.
sys::Path CppRuntimeToPreload(const std::string& search_path) {
  constexpr const char* kName = "libstdc++.so.6";
  std::error_code error;
  link_map* loaded = nullptr;
  void* library = dlopen(kName, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr ||
      dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0)
    return {};
  const sys::Path own = std::filesystem::canonical(loaded->l_name, error);
  const sys::Path other =
      std::filesystem::canonical(FindLibrary(search_path, kName), error);
  // The name of the file behind the link ends in its version, such as 6.0.29.
  const bool is_older = !error && strverscmp(other.filename().c_str(),
                                             own.filename().c_str()) < 0;
  return is_older ? own : sys::Path();
}

}  // namespace

absl::StatusOr<sys::Path> LibraryFolder(const sys::Path& folder) {
  for (const char* inside : {"", "lib", "lib64"}) {
    std::error_code error;
    const sys::Path library =
        std::filesystem::canonical(folder / inside / "libcudnn.so.9", error);
    if (!error) return library.parent_path();
  }
  return absl::NotFoundError(absl::StrCat(
      "there is no libcudnn.so.9 in ", folder.string(), " or its lib folder"));
}

absl::StatusOr<std::map<std::string, std::string>> CudnnVariables(
    const sys::Path& folder) {
  std::map<std::string, std::string> variables;
  sys::Path libraries;
  if (!folder.empty()) {
    TS_ASSIGN_OR_RETURN(libraries, LibraryFolder(folder));
  }

  std::vector<std::string> folders = {
      libraries, sys::GetVariable(kPythonLibrariesVariable)};
  // Clear the variable, so that a tensorsift which the child starts does not
  // put Python's folders before `folder` again.
  if (!folders.back().empty()) variables[kPythonLibrariesVariable] = "";
  if (folder.empty() && folders.back().empty()) return variables;
  folders.push_back(sys::GetVariable("LD_LIBRARY_PATH"));
  std::erase(folders, "");
  variables["LD_LIBRARY_PATH"] = absl::StrJoin(folders, ":");
  if (const sys::Path runtime =
          CppRuntimeToPreload(variables["LD_LIBRARY_PATH"]);
      !runtime.empty())
    variables["LD_PRELOAD"] =
        absl::StrCat(runtime.string(), " ", sys::GetVariable("LD_PRELOAD"));
  // A JIT-only cuDNN must be told that it is one. Otherwise it looks for the
  // missing engine libraries in other folders.
  if (folder.empty())
    libraries = FindLibrary(variables["LD_LIBRARY_PATH"], kJitLibraries.front())
                    .parent_path();
  if (!libraries.empty() && sys::Exists(libraries / kJitLibraries.back()) &&
      !sys::Exists(libraries / "libcudnn_engines_precompiled.so.9"))
    variables["CUDNN_LIB_CONFIG"] = "GRAPH_JIT_ONLY";
  return variables;
}

bool RunsJitOnly(const sys::Path& folder) {
  const auto variables = CudnnVariables(folder);
  return (variables.ok() && variables->contains("CUDNN_LIB_CONFIG")) ||
         absl::StrContains(sys::GetVariable("CUDNN_LIB_CONFIG"), "JIT");
}

}  // namespace tensorsift::worker
