// Chooses which release to try next when searching for the releases in which a
// failure starts and ends.

#ifndef TENSORSIFT_FUZZ_RELEASES_BISECTION_H_
#define TENSORSIFT_FUZZ_RELEASES_BISECTION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace tensorsift::releases {

// What a case does on one release.
enum class ReleaseResult : uint8_t {
  kUntried,
  kUntestable,  // The release did not run here, or gave no clear verdict.
  kFails,
  kPasses,
  kDeclined  // The release does not support the case's graph.
};

// Returns the index of the release to try next, given what is known of each
// release from oldest to newest. Returns nothing once every start and end of a
// failure lies between two adjacent releases, or has only untestable releases
// in between. As long as no failure has been found, every release is tried.
std::optional<size_t> NextReleaseToTry(
    const std::vector<ReleaseResult>& releases);

}  // namespace tensorsift::releases

#endif  // TENSORSIFT_FUZZ_RELEASES_BISECTION_H_
