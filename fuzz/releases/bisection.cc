// Implements the search over releases: it tries the oldest and the newest
// first, and then halves the widest gap that matters.

#include "fuzz/releases/bisection.h"

#include <algorithm>

namespace tensorsift {

std::optional<size_t> NextToTry(const std::vector<Behaviour>& releases) {
  const bool has_failure = std::ranges::count(releases, Behaviour::kFails) > 0;
  // The longest run of untried releases that may hide a start or end of
  // failure.
  std::vector<size_t> widest;
  // The untried releases since the last one that failed, passed or declined.
  std::vector<size_t> untried;
  std::optional<Behaviour> last;
  for (size_t i = 0; i < releases.size(); ++i) {
    if (releases[i] == Behaviour::kUntestable) continue;
    if (releases[i] == Behaviour::kUntried) {
      if (!last) return i;
      untried.push_back(i);
      continue;
    }
    const bool borders_failure =
        last != releases[i] &&
        (last == Behaviour::kFails || releases[i] == Behaviour::kFails);
    if ((borders_failure || !has_failure) && untried.size() > widest.size())
      widest = untried;
    untried.clear();
    last = releases[i];
  }
  if (!untried.empty()) return untried.back();
  if (widest.empty()) return std::nullopt;
  return widest[widest.size() / 2];
}

}  // namespace tensorsift
