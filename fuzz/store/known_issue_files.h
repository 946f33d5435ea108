// Loads the known issues from the files that the user names.

#ifndef TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_FILES_H_
#define TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_FILES_H_

#include <vector>

#include <absl/status/statusor.h>

#include "engine/rules/known_issue.h"
#include "fuzz/system/files.h"

namespace tensorsift::store {

// Returns the built-in issues if `built_in` is set, followed by the issues in
// `files`. Any error is an invalid-argument error that names the file.
absl::StatusOr<KnownIssues> LoadKnownIssues(
    bool built_in, const std::vector<sys::Path>& files);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_FILES_H_
