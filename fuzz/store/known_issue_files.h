#ifndef TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_FILES_H_
#define TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_FILES_H_

#include <vector>

#include <absl/status/statusor.h>

#include "engine/rules/known_issue.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// The built-in issues, if wanted, and then the user's own. Errors name the
// file, and are invalid arguments.
absl::StatusOr<KnownIssues> LoadKnownIssues(bool built_in,
                                            const std::vector<Path>& files);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_FILES_H_
