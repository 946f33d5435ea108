// Manages the cache of cuDNN releases: where it lies, which CUDA it is for, and
// how a wheel's libraries get into it.

#include "fuzz/releases/wheels.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iostream>
#include <iterator>
#include <optional>
#include <set>
#include <system_error>

#include <absl/functional/function_ref.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/releases/pip.h"
#include "fuzz/system/deferred_stop.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/worker/frontends.h"
#include "fuzz/worker/library_folder.h"
#include "oracle/random.h"

namespace tensorsift::releases {

namespace {

namespace fs = std::filesystem;

// Returns the system's library folders, in the order in which a worker searches
// them.
std::vector<sys::Path> SystemFolders() {
  std::vector<sys::Path> folders = sys::FoldersInVariable("LD_LIBRARY_PATH");
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib64",
                                 "/usr/local/cuda/lib64"});
  return folders;
}

// Returns the major version of the NVRTC in these folders, or 0 if they have no
// version or several.
int SoleCudaMajorIn(const std::vector<sys::Path>& folders) {
  std::set<int> majors;
  for (const sys::Path& folder : folders) {
    for (const int major : {12, 13}) {
      if (sys::Exists(folder / absl::StrCat("libnvrtc.so.", major)))
        majors.insert(major);
    }
  }
  return majors.size() == 1 ? *majors.begin() : 0;
}

// Returns the major version of the CUDA that the user's programs run on.
// Releases of cuDNN are fetched in their build for that CUDA.
int CudaOfEnvironment() {
  if (const int major = SoleCudaMajorIn(
          sys::FoldersInVariable(worker::kPythonLibrariesVariable)))
    return major;
  if (const int major = worker::CudnnBuildIn({}).cuda_major) return major;
  if (const int major = SoleCudaMajorIn(SystemFolders())) return major;
  return TENSORSIFT_CUDA_MAJOR;
}

// A release's builds for CUDA 12 and CUDA 13 have the same name, so the builds
// for CUDA 12 are cached in a subfolder.
sys::Path CacheFolder() {
  return CudaOfEnvironment() == 12 ? sys::CacheRoot() / "cuda12"
                                   : sys::CacheRoot();
}

absl::Status CannotFetch(absl::string_view what, const absl::Status& cause) {
  return absl::UnavailableError(
      absl::StrCat(what, " is not in the cache ", CacheFolder().string(),
                   ", and could not be fetched: ", cause.message()));
}

// Returns the cache's folder `name`, and first creates it from `wheel` if it is
// missing. `keep` chooses the wheel's libraries by file name, and `finish` may
// check the new folder or add to it. The folder appears complete or not at all,
// even while other processes fetch the same wheel.
absl::StatusOr<sys::Path> Fetch(
    const std::string& name, const std::string& wheel,
    absl::FunctionRef<bool(const std::string&)> keep,
    absl::FunctionRef<absl::Status(const sys::Path&)> finish) {
  sys::Path folder = CacheFolder() / name;
  if (!sys::ListFolder(folder).value_or(std::vector<sys::Path>()).empty())
    return folder;
  std::cerr << "tensorsift: fetching " << wheel << " into " << folder.string()
            << "\n";
  TS_RETURN_IF_ERROR(sys::MakeFolder(CacheFolder()));
  const sys::DeferredStop deferred;
  const sys::ScratchFolder scratch(CacheFolder());
  const sys::Path libraries = scratch.path() / "lib";
  TS_RETURN_IF_ERROR(sys::MakeFolder(libraries));
  if (const absl::Status status =
          UnpackWheels({wheel}, scratch.path() / "wheel");
      !status.ok())
    return CannotFetch(wheel, status);
  std::error_code error;
  std::vector<sys::Path> files(
      fs::recursive_directory_iterator(scratch.path() / "wheel", error), {});
  for (const sys::Path& file : files) {
    if (const std::string library = file.filename();
        !error && absl::StrContains(library, ".so") && keep(library))
      fs::rename(file, libraries / library, error);
  }
  if (error) return CannotFetch(wheel, absl::InternalError(error.message()));
  TS_RETURN_IF_ERROR(finish(libraries));
  if (rename(libraries.c_str(), folder.c_str()) != 0 && errno != ENOTEMPTY)
    return sys::SystemError("write", folder);
  return folder;
}

// Fetches a package of CUDA 12 and links its libraries into `libraries`. The
// links are relative, so that the cache can be copied to a host without
// network.
absl::Status LinkCuda12(const std::string& package,
                        const sys::Path& libraries) {
  TS_ASSIGN_OR_RETURN(
      const sys::Path folder,
      Fetch(
          package, package, [](const std::string&) { return true; },
          [](const sys::Path&) { return absl::OkStatus(); }));
  TS_ASSIGN_OR_RETURN(const std::vector<sys::Path> files,
                      sys::ListFolder(folder));
  for (const sys::Path& file : files) {
    if (symlink((".." / sys::Path(package) / file.filename()).c_str(),
                (libraries / file.filename()).c_str()) != 0)
      return sys::SystemError("link", file);
  }
  return absl::OkStatus();
}

absl::StatusOr<sys::Path> FetchCudnn(const std::string& name,
                                     const std::string& wheel, bool jit) {
  return Fetch(
      name, wheel,
      [&](const std::string& library) {
        return !jit || std::ranges::count(worker::kJitLibraries, library) > 0;
      },
      [&](const sys::Path& libraries) {
        if (!worker::LibraryFolder(libraries).ok())
          return absl::InvalidArgumentError(wheel + " holds no libcudnn.so.9");
        // A wheel for CUDA 12 needs that CUDA's NVRTC and cuBLAS, which a
        // machine with another CUDA lacks.
        if (CudaOfEnvironment() == 12 ||
            !absl::StrContains(sys::Path(wheel).filename().string(), "cu12"))
          return absl::OkStatus();
        TS_RETURN_IF_ERROR(LinkCuda12("nvidia-cuda-nvrtc-cu12", libraries));
        return jit ? absl::OkStatus()
                   : LinkCuda12("nvidia-cublas-cu12", libraries);
      });
}

// Returns the folder of a cuDNN in Python's environment or on the system that
// matches `name` and is built for the environment's CUDA. An installed cuDNN
// reports only three numbers of its version, so a name with four never matches.
std::optional<sys::Path> InstalledRelease(const CudnnRelease& name) {
  if (name.version.empty()) return std::nullopt;
  std::vector<sys::Path> entries =
      sys::FoldersInVariable(worker::kPythonLibrariesVariable);
  std::ranges::move(SystemFolders(), std::back_inserter(entries));
  for (const sys::Path& entry : entries) {
    const absl::StatusOr<sys::Path> folder = worker::LibraryFolder(entry);
    if (!folder.ok() || worker::RunsJitOnly(*folder) != name.jit) continue;
    const worker::CudnnBuild build = worker::CudnnBuildIn(*folder);
    const auto release =
        CudnnRelease::Parse(build.version + (name.jit ? "-jit" : ""));
    if (release && name.Matches(*release) &&
        build.cuda_major == CudaOfEnvironment())
      return *folder;
  }
  return std::nullopt;
}

}  // namespace

std::vector<CudnnRelease> CachedReleases() {
  std::vector<CudnnRelease> releases;
  for (const sys::Path& folder :
       sys::ListFolder(CacheFolder()).value_or(std::vector<sys::Path>())) {
    if (const auto release = CudnnRelease::Parse(folder.filename().string());
        release && worker::LibraryFolder(folder).ok())
      releases.push_back(*release);
  }
  std::ranges::sort(releases);
  return releases;
}

absl::StatusOr<PublishedReleaseMap> PublishedReleases(bool jit) {
  // The packages are in order of preference: a release comes from the first
  // that has it. Old releases exist only for CUDA 12.
  std::vector<std::string> packages;
  for (int cuda = CudaOfEnvironment(); cuda >= 12; --cuda) {
    if (jit) packages.push_back(absl::StrCat("nvidia-cudnn-jit-cu", cuda));
    packages.push_back(absl::StrCat("nvidia-cudnn-cu", cuda));
  }
  PublishedReleaseMap catalogue;
  absl::Status status;
  for (const std::string& package : packages) {
    const absl::StatusOr<std::vector<std::string>> versions =
        ListVersions(package);
    status.Update(versions.status());
    for (const std::string& version :
         versions.value_or(std::vector<std::string>())) {
      if (const auto release = CudnnRelease::Parse(version);
          release && version.starts_with("9."))
        catalogue.try_emplace({release->version, jit}, package);
    }
  }
  if (!catalogue.empty()) return catalogue;
  return absl::UnavailableError(absl::StrCat(
      "pip's index lists no cuDNN, so this machine may be offline (",
      status.message(), ")"));
}

absl::StatusOr<sys::Path> FetchRelease(const CudnnRelease& name,
                                       const PublishedReleaseMap* published) {
  std::vector<CudnnRelease> cached = CachedReleases();
  std::ranges::reverse(cached);
  for (const CudnnRelease& release : cached) {
    if (!name.version.empty() && name.Matches(release))
      return CacheFolder() / release.Name();
  }
  const absl::StatusOr<PublishedReleaseMap> catalogue =
      published != nullptr ? *published : PublishedReleases(name.jit);
  if (!catalogue.ok()) return CannotFetch(name.Name(), catalogue.status());
  const auto found = std::find_if(
      catalogue->rbegin(), catalogue->rend(),
      [&](const auto& entry) { return name.Matches(entry.first); });
  if (found == catalogue->rend())
    return absl::NotFoundError(absl::StrCat(
        "pip's index has no cuDNN ", name.Name(), "; it has releases from ",
        catalogue->begin()->first.VersionText(), " to ",
        catalogue->rbegin()->first.VersionText()));
  const auto& [release, package] = *found;
  return FetchCudnn(release.Name(),
                    absl::StrCat(package, "==", release.VersionText()),
                    release.jit);
}

absl::StatusOr<sys::Path> ResolveCudnn(const sys::Path& argument) {
  std::error_code ignored;
  if (argument.empty()) return argument;
  if (!sys::Exists(argument)) {
    const auto release = CudnnRelease::Parse(argument.string());
    if (!release)
      return absl::InvalidArgumentError(
          absl::StrCat("there is no file or folder '", argument.string(),
                       "', and that is no release of cuDNN either, such as "
                       "9.19, 9.19-jit or latest"));
    const std::optional<sys::Path> installed = InstalledRelease(*release);
    return installed ? *installed : FetchRelease(*release);
  }
  if (argument.extension() != ".whl" || sys::IsFolder(argument))
    return argument;
  // A wheel that is rebuilt keeps its file name, so its folder in the cache is
  // also named after its size and time.
  const uint64_t build = oracle::StableHash(absl::StrCat(
      fs::file_size(argument, ignored), " ",
      fs::last_write_time(argument, ignored).time_since_epoch().count()));
  return FetchCudnn(absl::StrFormat("%s-%x", argument.stem().string(), build),
                    fs::absolute(argument, ignored), /*jit=*/false);
}

}  // namespace tensorsift::releases
