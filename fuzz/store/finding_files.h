// The folders of a campaign's findings, which people may have tidied.

#ifndef TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_
#define TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_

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

// What cannot be read costs a warning, unless a later release wrote it. Without
// `with_data`, cases lose their long lists of values and cannot be run.
absl::StatusOr<std::vector<StoredFinding>> LoadFindings(
    const Path& campaign, bool with_data, std::vector<std::string>& warnings);

// Where one of the cause's findings belongs, within a campaign's folder.
Path PlaceOf(const Finding& finding, const Cause& cause);
// Its finding.json. That of the head also counts and lists the variants.
std::string FormatFinding(const Finding& finding, const Cause& cause);

// Whether the text is JSON with a "format" above this one.
bool IsOfLaterFormat(absl::string_view text, int format);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_FINDING_FILES_H_
