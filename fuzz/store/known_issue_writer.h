// Adds an issue to a user's file of known issues, for `tensorsift mark --rule`.

#ifndef TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_WRITER_H_
#define TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_WRITER_H_

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "engine/rules/known_issue.h"
#include "fuzz/system/files.h"

namespace tensorsift::store {

// Appends an issue that was derived from a finding to the file, and creates the
// file if it does not exist. The rest of the file's text stays as it is.
// Returns false, and changes nothing, if the file already has an issue with
// that id.
absl::StatusOr<bool> AddKnownIssue(const KnownIssue& issue,
                                   const sys::Path& file);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_WRITER_H_
