// Implements the search over releases: it tries the oldest and the newest
// first, and then halves the widest gap that matters.

#include "fuzz/releases/bisection.h"

#include <algorithm>

namespace tensorsift::releases {

std::optional<size_t> NextReleaseToTry(
    const std::vector<ReleaseResult>& releases) {
  const bool has_failure =
      std::ranges::count(releases, ReleaseResult::kFails) > 0;
  // The longest run of untried releases that may hide a start or end of
  // failure.
  std::vector<size_t> widest;
  // The untried releases since the last one that failed, passed or declined.
  std::vector<size_t> untried;
  std::optional<ReleaseResult> last;
  for (size_t i = 0; i < releases.size(); ++i) {
    if (releases[i] == ReleaseResult::kUntestable) continue;
    if (releases[i] == ReleaseResult::kUntried) {
      if (!last) return i;
      untried.push_back(i);
      continue;
    }
    const bool borders_failure =
        last != releases[i] &&
        (last == ReleaseResult::kFails || releases[i] == ReleaseResult::kFails);
    if ((borders_failure || !has_failure) && untried.size() > widest.size())
      widest = untried;
    untried.clear();
    last = releases[i];
  }
  if (!untried.empty()) return untried.back();
  if (widest.empty()) return std::nullopt;
  return widest[widest.size() / 2];
}

}  // namespace tensorsift::releases
