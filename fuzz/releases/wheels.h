#ifndef TENSORSIFT_FUZZ_RELEASES_WHEELS_H_
#define TENSORSIFT_FUZZ_RELEASES_WHEELS_H_

// cuDNN from NVIDIA's wheels, each unpacked once into a cache.

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/releases/release.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// The releases of cuDNN 9 that the cache holds, the oldest first.
std::vector<CudnnRelease> CachedReleases();

// Those that pip's index has, each with the package to take it from.
using Catalogue = std::map<CudnnRelease, std::string>;
absl::StatusOr<Catalogue> PublishedReleases(bool jit);

// The folder of the newest release that has this name, in the cache if it has
// one. `published` spares asking the index again, and may be null.
absl::StatusOr<Path> FetchRelease(const CudnnRelease& name,
                                  const Catalogue* published = nullptr);

// The folder for a wheel's file or a release's name. Any other file or folder
// comes back as it is, even one that has a release's name.
absl::StatusOr<Path> ResolveCudnn(const Path& argument);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_RELEASES_WHEELS_H_
