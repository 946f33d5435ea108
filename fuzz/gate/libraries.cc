// Compares two installations of cuDNN by hashing their files, and compares the
// machines that they ran on.

#include "fuzz/gate/libraries.h"

#include <fstream>
#include <future>
#include <string_view>
#include <vector>

#include <absl/strings/str_cat.h>

#include "oracle/random.h"

namespace tensorsift::gate {

namespace {

std::vector<sys::Path> LibraryFiles(const Environment& found) {
  std::vector<sys::Path> files =
      sys::ListFolder(found.cudnn_path).value_or(std::vector<sys::Path>());
  std::erase_if(files, [](const sys::Path& file) {
    const std::string name = file.filename();
    return !name.starts_with("libcudnn") || !name.ends_with(".so.9");
  });
  return files;
}

}  // namespace

uint64_t HashOfContent(const sys::Path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string block(1 << 20, '\0');
  uint64_t hash = 0;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
    hash = oracle::SplitMix(
               hash ^ std::hash<std::string_view>()(
                          {block.data(), static_cast<size_t>(stream.gcount())}))
               .Next();
  return hash;
}

bool IsSameLibrary(const Environment& a, const Environment& b) {
  if (a.cudnn_path == b.cudnn_path) return true;
  if (a.cudnn != b.cudnn) return false;
  // Two different builds can have the same version, so the files are compared.
  int compared = 0;
  for (const sys::Path& file : LibraryFiles(a)) {
    const sys::Path counterpart = sys::Path(b.cudnn_path) / file.filename();
    if (!sys::Exists(counterpart)) continue;
    if (HashOfContent(file) != HashOfContent(counterpart)) return false;
    ++compared;
  }
  return compared > 0;
}

std::string FingerprintOf(const Environment& environment) {
  std::string fingerprint =
      absl::StrCat(environment.cudnn, " ", environment.cudnn_config);
  std::vector<std::future<uint64_t>> hashes;
  for (const sys::Path& file : LibraryFiles(environment))
    hashes.push_back(std::async(std::launch::async, HashOfContent, file));
  for (std::future<uint64_t>& hash : hashes)
    absl::StrAppend(&fingerprint, " ", absl::Hex(hash.get()));
  return fingerprint;
}

absl::Status CheckComparable(const Environment& baseline,
                             const Environment& candidate) {
  const auto refuse = [](const auto&... how) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the baseline ran ", how..., ", and cannot be compared with this run"));
  };
  if (baseline.gpu.empty() != candidate.gpu.empty())
    return refuse(baseline.gpu.empty() ? "without" : "with", " a GPU");
  if (baseline.gpu != candidate.gpu)
    return refuse("on ", baseline.gpu, " and not on ", candidate.gpu);
  const auto profile = [](const Environment& found) {
    return found.planned_for.empty() ? kGpuProfiles.front().name
                                     : found.planned_for;
  };
  if (profile(baseline) != profile(candidate))
    return refuse("with plans for the ", profile(baseline), " and not the ",
                  profile(candidate));
  // Results of older releases do not say whether cuDNN was JIT-only. They are
  // taken to match the candidate if they ran from the same folder.
  const bool was_jit = baseline.cudnn_config.empty() &&
                               baseline.cudnn_path == candidate.cudnn_path
                           ? candidate.is_jit_only()
                           : baseline.is_jit_only();
  if (was_jit != candidate.is_jit_only())
    return refuse(was_jit ? "a JIT-only cuDNN and not a full one"
                          : "a full cuDNN and not a JIT-only one");
  return absl::OkStatus();
}

}  // namespace tensorsift::gate
