// Reads and writes the folder of each finding in a campaign. Users may rename,
// copy or add to these folders, and their files are never lost.

#ifndef TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_
#define TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/store/catalog.h"
#include "fuzz/system/files.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::store {

// findings/ holds a folder for the head of each cause, and variants/ holds the
// folders of the other findings.
inline constexpr const char* kFindingsFolder = "findings";
inline constexpr const char* kVariantsFolder = "variants";
inline constexpr const char* kFindingFile = "finding.json";
inline constexpr const char* kCaseFile = "case.json";

struct StoredFinding {
  triage::Finding finding;
  sys::Path folder;
};

struct LoadedFindings {
  std::vector<StoredFinding> findings;
  // One message for each folder that is a copy, was renamed, or holds no
  // readable finding.
  std::vector<std::string> warnings;
  // The folders whose findings cannot be read, each with the reason.
  std::map<sys::Path, std::string> losses;
};

// Reads all findings of a campaign. A finding in a later release's format is an
// error. Unless `with_data` is set, cases lose their long lists of values to
// save memory, and must not be run.
absl::StatusOr<LoadedFindings> LoadFindings(const sys::Path& campaign,
                                            bool with_data);

// Writes one file of a finding's folder, and records its hash in
// `finding.files`. If the user has written or edited a file of that name, the
// user's file is kept as earlier-NAME.
absl::Status WriteTrackedFile(const sys::Path& folder, const std::string& name,
                              const std::string& text,
                              triage::Finding& finding);

// Writes the folder of a finding that belongs to no campaign. The files of an
// earlier finding there are replaced, except for those that the user has
// edited.
absl::Status WriteLoneFinding(const sys::Path& folder,
                              triage::TriageResult triaged);

// Moves every file that the user has added to the finding's folder, or edited
// there, into the folder `to`.
absl::Status RescueUsersFiles(const sys::Path& folder,
                              const triage::Finding& finding,
                              const sys::Path& to);

// Returns the folder in which one of the cause's findings belongs, relative to
// the campaign's folder.
sys::Path RelativeFolderOf(const triage::Finding& finding, const Cause& cause);
// Returns the text of the finding's finding.json. For the head of a cause, the
// text also has the cause's status, its variants and their counts.
std::string FormatFinding(const triage::Finding& finding, const Cause& cause);

// Returns whether the text is JSON whose "format" is greater than `format`.
bool IsOfLaterFormat(absl::string_view text, int format);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_
