// Parses and formats versions, and selects the GPU profile of a process.

#include "engine/graph/platform.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace tensorsift {

std::optional<Version> ParseVersion(absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '.');
  Version version{};
  if (parts.size() < 2 || parts.size() > version.size()) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!absl::SimpleAtoi(parts[i], &version[i]) || version[i] < 0)
      return std::nullopt;
  }
  return version;
}

std::string VersionText(int64_t number) {
  return absl::StrCat(number / 10000, ".", number / 100 % 100, ".",
                      number % 100);
}

const GpuProfile* FindGpuProfile(absl::string_view name) {
  const auto* found =
      std::ranges::find_if(kGpuProfiles, [&](const GpuProfile& profile) {
        return absl::EqualsIgnoreCase(name, profile.name) ||
               absl::EqualsIgnoreCase(name, absl::StrCat("sm", profile.sm));
      });
  return found == kGpuProfiles.end() ? nullptr : found;
}

const GpuProfile& PlanningProfile() {
  const GpuProfile* chosen = FindGpuProfile(
      absl::NullSafeStringView(std::getenv(kGpuProfileVariable)));
  return chosen != nullptr ? *chosen : kGpuProfiles.front();
}

}  // namespace tensorsift
