// The folders of a campaign's findings, which people may have tidied.

#ifndef TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_
#define TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/store/catalog.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// The first holds a folder for each cause.
inline constexpr const char* kFindingsFolder = "findings";
inline constexpr const char* kVariantsFolder = "variants";
inline constexpr const char* kFindingFile = "finding.json";
inline constexpr const char* kCaseFile = "case.json";

struct StoredFinding {
  Finding finding;
  Path folder;
};

struct LoadedFindings {
  std::vector<StoredFinding> findings;
  // Copies, renamed folders and folders of other things.
  std::vector<std::string> warnings;
  // Why each of these findings cannot be read.
  std::map<Path, std::string> losses;
};

// A finding that a later release wrote is an error. Without `with_data`, cases
// lose their long lists of values and cannot be run.
absl::StatusOr<LoadedFindings> LoadFindings(const Path& campaign,
                                            bool with_data);

// Writes one file of a finding's folder, and records it in `finding.files`. If
// the user has written or edited a file of that name, theirs is kept under
// another.
absl::Status WriteOwnFile(const Path& folder, const std::string& name,
                          const std::string& text, Finding& finding);

// Moves all that the user has added to the finding's folder, or edited there,
// into `to`.
absl::Status RescueUsersFiles(const Path& folder, const Finding& finding,
                              const Path& to);

// Where one of the cause's findings belongs, within a campaign's folder.
Path PlaceOf(const Finding& finding, const Cause& cause);
// Its finding.json. That of the head also counts and lists the variants.
std::string FormatFinding(const Finding& finding, const Cause& cause);

// Whether the text is JSON with a "format" above this one.
bool IsOfLaterFormat(absl::string_view text, int format);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_
