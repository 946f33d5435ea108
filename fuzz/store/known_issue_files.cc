// Reads and parses files of known issues, and appends them to the built-in
// list.

#include "fuzz/store/known_issue_files.h"

#include <absl/strings/str_cat.h>

namespace tensorsift::store {

absl::StatusOr<KnownIssues> LoadKnownIssues(
    bool built_in, const std::vector<sys::Path>& files) {
  KnownIssues issues = built_in ? BuiltInKnownIssues() : KnownIssues();
  for (const sys::Path& file : files) {
    const absl::StatusOr<std::string> text = sys::ReadFile(file);
    if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
    const absl::StatusOr<KnownIssues> own = ParseKnownIssues(*text);
    if (!own.ok())
      return absl::InvalidArgumentError(
          absl::StrCat(file.string(), ": ", own.status().message()));
    issues.insert(issues.end(), own->begin(), own->end());
  }
  return issues;
}

}  // namespace tensorsift::store
