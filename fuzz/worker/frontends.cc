#include "fuzz/worker/frontends.h"

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/platform.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/library_folder.h"

namespace tensorsift {
namespace {

// Later frontends refuse graphs that they know an older cuDNN to get wrong, and
// the programs that use those libraries do not.
constexpr const char* kOlderFrontend = "1.23.0";
constexpr Version kFirstWithPinnedFrontend = {9, 24, 0};

// They are empty if the worker cannot run, which its real start then explains.
struct Versions {
  std::string frontend;
  CudnnBuild cudnn;
};

Versions AskWorker(const Path& cudnn) {
  const auto variables = CudnnVariables(cudnn);
  if (!variables.ok()) return {};
  const auto process = Process::Start(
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

Versions VersionsWith(const Path& cudnn) {
  static std::mutex mutex;
  static auto* const known = new std::map<Path, Versions>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = known->try_emplace(cudnn);
  if (is_new) entry->second = AskWorker(cudnn);
  return entry->second;
}

}  // namespace

Path WorkerWith(absl::string_view frontend) {
  const Path pinned = InstallationFolder() / "bin/tensorsift_worker";
  return frontend == kPinnedFrontend
             ? pinned
             : Path(absl::StrCat(pinned.string(), "-", frontend));
}

std::string FrontendNamed(const std::string& version) {
  return version == VersionsWith({}).frontend ? kPinnedFrontend : version;
}

CudnnBuild CudnnBuildIn(const Path& cudnn) { return VersionsWith(cudnn).cudnn; }

std::string UsualFrontendOf(const Version& cudnn) {
  return cudnn < kFirstWithPinnedFrontend ? kOlderFrontend
                                          : Platform().frontend;
}

std::string FrontendFor(const Path& cudnn) {
  if (const char* chosen = std::getenv(kFrontendVariable)) return chosen;
  if (!Exists(WorkerWith(kOlderFrontend))) return kPinnedFrontend;
  return ParseVersion(VersionsWith(cudnn).cudnn.version)
                     .value_or(kFirstWithPinnedFrontend) <
                 kFirstWithPinnedFrontend
             ? kOlderFrontend
             : kPinnedFrontend;
}

void PreferFrontend(const std::string& frontend) {
  if (Exists(WorkerWith(frontend)))
    setenv(kFrontendVariable, frontend.c_str(), /*replace=*/0);
}

}  // namespace tensorsift
