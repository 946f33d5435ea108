// Lists and downloads Python packages by running the user's pip, which knows
// their index, proxy and credentials.

#ifndef TENSORSIFT_FUZZ_RELEASES_PIP_H_
#define TENSORSIFT_FUZZ_RELEASES_PIP_H_

#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "fuzz/system/files.h"

namespace tensorsift::releases {

// Returns the versions of `package` that pip's index has, newest first. Fails
// with pip's own message if there are none.
absl::StatusOr<std::vector<std::string>> ListVersions(
    const std::string& package);

// Unpacks each wheel into the folder `into`, without its dependencies. A wheel
// is given as a requirement, such as "name==1.2", or as the path of its file.
absl::Status UnpackWheels(const std::vector<std::string>& wheels,
                          const sys::Path& into);

}  // namespace tensorsift::releases

#endif  // TENSORSIFT_FUZZ_RELEASES_PIP_H_
