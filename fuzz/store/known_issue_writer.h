#ifndef TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_WRITER_H_
#define TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_WRITER_H_

#include <absl/status/status.h>

#include "engine/rules/known_issue.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Adds a rule from RuleOf to a file of known issues, which it creates if need
// be. It replaces an issue with the same id, and leaves the others as they are.
absl::Status AddKnownIssue(const KnownIssue& issue, const Path& file);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_KNOWN_ISSUE_WRITER_H_
