// Gets releases of cuDNN from NVIDIA's Python wheels. Each wheel is unpacked
// once, into a cache folder.

#ifndef TENSORSIFT_FUZZ_RELEASES_WHEELS_H_
#define TENSORSIFT_FUZZ_RELEASES_WHEELS_H_

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/releases/release.h"
#include "fuzz/system/files.h"

namespace tensorsift::releases {

// The releases of cuDNN 9 that the cache holds, the oldest first.
std::vector<CudnnRelease> CachedReleases();

// The releases that pip's index has, each with the package that provides it.
using PublishedReleaseMap = std::map<CudnnRelease, std::string>;
// Asks pip's index for the releases of cuDNN 9. With `jit`, the releases are
// listed in their JIT-only configuration.
absl::StatusOr<PublishedReleaseMap> PublishedReleases(bool jit);

// Returns the folder of the newest release that `name` stands for. A match in
// the cache is preferred to a download, except for "latest". `published` saves
// asking the index again, and may be null.
absl::StatusOr<sys::Path> FetchRelease(
    const CudnnRelease& name, const PublishedReleaseMap* published = nullptr);

// Turns a user's choice of cuDNN into a folder of libraries. A wheel's file is
// unpacked, and a release's name is looked up among the installed releases or
// else fetched. Any other existing file or folder is returned unchanged, even
// if its name looks like a release.
absl::StatusOr<sys::Path> ResolveCudnn(const sys::Path& argument);

}  // namespace tensorsift::releases

#endif  // TENSORSIFT_FUZZ_RELEASES_WHEELS_H_
