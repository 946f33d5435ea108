// Parses, prints and matches the names of cuDNN releases.

#include "fuzz/releases/release.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace tensorsift::releases {

std::optional<CudnnRelease> CudnnRelease::Parse(absl::string_view name) {
  CudnnRelease release{.jit = absl::ConsumeSuffix(&name, "-jit")};
  if (name == "latest") return release;
  for (absl::string_view part : absl::StrSplit(name, '.')) {
    if (!std::ranges::all_of(part, absl::ascii_isdigit) ||
        !absl::SimpleAtoi(part, &release.version.emplace_back()))
      return std::nullopt;
  }
  if (release.version.size() < 2 || release.version.size() > 4)
    return std::nullopt;
  return release;
}

std::string CudnnRelease::VersionText() const {
  return version.empty() ? "latest" : absl::StrJoin(version, ".");
}

std::string CudnnRelease::Name() const {
  return VersionText() + (jit ? "-jit" : "");
}

bool CudnnRelease::Matches(const CudnnRelease& complete) const {
  return jit == complete.jit &&
         std::ranges::mismatch(version, complete.version).in1 == version.end();
}

}  // namespace tensorsift::releases
