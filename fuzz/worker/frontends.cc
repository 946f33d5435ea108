// Finds the worker program for a frontend, and asks workers which versions they
// load.

#include "fuzz/worker/frontends.h"

#include <cstdlib>
#include <map>
#include <mutex>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/platform.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/library_folder.h"

namespace tensorsift::worker {
namespace {

// Releases of cuDNN before 9.24 get an older frontend. Later frontends refuse
// graphs that they know those releases to get wrong, whereas the programs that
// use those releases do run such graphs.
constexpr const char* kOlderFrontend = "1.23.0";
constexpr Version kFirstWithPinnedFrontend = {9, 24, 0};

// What a worker prints for kVersionsFlag. The versions are empty if the worker
// cannot run. The reason is reported when the worker is started for real work.
struct Versions {
  std::string frontend;
  CudnnBuild cudnn;
};

Versions AskWorker(const sys::Path& cudnn) {
  const auto variables = CudnnVariables(cudnn);
  if (!variables.ok()) return {};
  const auto process = sys::Process::Start(
      {{WorkerWith(kPinnedFrontend), kVersionsFlag}, *variables});
  if (!process.ok() || (*process)->Stop(absl::Minutes(1)).code != 0) return {};
  const std::string output = (*process)->Output();
  const std::vector<std::string> words =
      absl::StrSplit(output, absl::ByAnyChar(" \n"), absl::SkipEmpty());
  int cuda_major = 0;
  if (words.size() < 3 || !absl::SimpleAtoi(words.back(), &cuda_major))
    return {};
  return {words[words.size() - 3], {words[words.size() - 2], cuda_major}};
}

// Asks a worker once for each folder, and remembers the answer.
Versions VersionsWith(const sys::Path& cudnn) {
  static std::mutex mutex;
  static auto* const known = new std::map<sys::Path, Versions>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = known->try_emplace(cudnn);
  if (is_new) entry->second = AskWorker(cudnn);
  return entry->second;
}

}  // namespace

sys::Path WorkerWith(absl::string_view frontend) {
  const sys::Path pinned = sys::InstallationFolder() / "bin/tensorsift_worker";
  return frontend == kPinnedFrontend
             ? pinned
             : sys::Path(absl::StrCat(pinned.string(), "-", frontend));
}

std::string FrontendNamed(const std::string& version) {
  return version == VersionsWith({}).frontend ? kPinnedFrontend : version;
}

std::string NearestFrontend(const std::string& version) {
  if (sys::Exists(WorkerWith(FrontendNamed(version))))
    return FrontendNamed(version);
  return sys::Exists(WorkerWith(kOlderFrontend)) &&
                 ParseVersion(version) < ParseVersion(VersionsWith({}).frontend)
             ? kOlderFrontend
             : kPinnedFrontend;
}

CudnnBuild CudnnBuildIn(const sys::Path& cudnn) {
  return VersionsWith(cudnn).cudnn;
}

std::string UsualFrontendOf(const Version& cudnn) {
  return cudnn < kFirstWithPinnedFrontend ? kOlderFrontend
                                          : Platform().frontend;
}

std::string FrontendFor(const sys::Path& cudnn, const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  if (const char* name = std::getenv(kFrontendVariable)) return name;
  if (!sys::Exists(WorkerWith(kOlderFrontend))) return kPinnedFrontend;
  return ParseVersion(VersionsWith(cudnn).cudnn.version)
                     .value_or(kFirstWithPinnedFrontend) <
                 kFirstWithPinnedFrontend
             ? kOlderFrontend
             : kPinnedFrontend;
}

void PreferFrontend(const std::string& frontend, std::string& chosen) {
  if (chosen.empty() && std::getenv(kFrontendVariable) == nullptr &&
      sys::Exists(WorkerWith(frontend)))
    chosen = frontend;
}

}  // namespace tensorsift::worker
