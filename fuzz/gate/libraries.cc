#include "fuzz/gate/libraries.h"

#include <map>
#include <system_error>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/system/files.h"

namespace tensorsift {

namespace {

std::map<std::string, uintmax_t> SizesOfLibraries(const Environment& found) {
  std::map<std::string, uintmax_t> sizes;
  for (const Path& file :
       ListFolder(found.cudnn_path).value_or(std::vector<Path>())) {
    const std::string name = file.filename();
    if (std::error_code ignored;
        name.starts_with("libcudnn") && name.ends_with(".so.9"))
      sizes[name] = std::filesystem::file_size(file, ignored);
  }
  return sizes;
}

bool IsJit(const Environment& found) { return found.cudnn_config == "jit"; }

}  // namespace

bool IsSameLibrary(const Environment& a, const Environment& b) {
  if (a.cudnn_path == b.cudnn_path) return true;
  if (a.cudnn != b.cudnn) return false;
  // Two builds of one version differ in their bytes. The engines are hundreds
  // of megabytes, so their sizes stand for them.
  constexpr uintmax_t kReadUpTo = 1 << 26;
  const std::map<std::string, uintmax_t> twins = SizesOfLibraries(b);
  int compared = 0;
  for (const auto& [name, size] : SizesOfLibraries(a)) {
    if (!twins.contains(name)) continue;
    if (size != twins.at(name) ||
        (size <= kReadUpTo && ReadFile(Path(a.cudnn_path) / name) !=
                                  ReadFile(Path(b.cudnn_path) / name)))
      return false;
    ++compared;
  }
  return compared > 0;
}

std::string FingerprintOf(const Environment& environment) {
  return absl::StrCat(environment.cudnn, " ", environment.cudnn_config, " ",
                      absl::StrJoin(SizesOfLibraries(environment), " ",
                                    absl::PairFormatter("=")));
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
  if (const auto profile =
          [](const Environment& found) {
            return found.planned_for.empty() ? kGpuProfiles.front().name
                                             : found.planned_for;
          };
      profile(baseline) != profile(candidate))
    return refuse("with plans for the ", profile(baseline), " and not the ",
                  profile(candidate));
  // An older file does not name its configuration.
  const bool was_jit = baseline.cudnn_config.empty() &&
                               baseline.cudnn_path == candidate.cudnn_path
                           ? IsJit(candidate)
                           : IsJit(baseline);
  if (was_jit != IsJit(candidate))
    return refuse(was_jit ? "a JIT-only cuDNN and not a full one"
                          : "a full cuDNN and not a JIT-only one");
  return absl::OkStatus();
}

}  // namespace tensorsift
