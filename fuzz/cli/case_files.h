// Finds and reads the case files and campaigns that a command line names.

#ifndef TENSORSIFT_FUZZ_CLI_CASE_FILES_H_
#define TENSORSIFT_FUZZ_CLI_CASE_FILES_H_

#include <vector>

#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "fuzz/cli/account.h"
#include "fuzz/gate/results.h"
#include "fuzz/store/store.h"
#include "fuzz/system/files.h"

namespace tensorsift::cli {

// Reads one case. Errors name the file, and are invalid arguments.
absl::StatusOr<Case> LoadCase(const sys::Path& file);

struct GivenFiles {
  std::vector<sys::Path> cases;
  // The capture.json files beside the cases.
  std::vector<sys::Path> capture_records;
};

// Returns the given files, and the case files below each given folder,
// following links. A finding's folder gives only its case, and a campaign's
// folder one case for each cause. Each case is added to the account, and a
// folder without cases is reported as an error.
GivenFiles FindCases(const std::vector<sys::Path>& paths, Account& account);

// Reads the cases, as the user's own and named after their files. Each file
// that cannot be read is reported.
std::vector<gate::CaseResult> LoadCases(const GivenFiles& files,
                                        Account& account);
std::vector<gate::CaseResult> LoadCases(const std::vector<sys::Path>& paths,
                                        Account& account);

// Calls CampaignStore::Read, and prints the store's warnings.
absl::StatusOr<store::CampaignStore> ReadCampaign(const sys::Path& folder);

// Enters each finding that the campaign has lost as not checked.
void ReportLostFindings(const store::CampaignStore& store, Account& account);

// Makes a case with a values file stand alone. With `with_values` it lists the
// program's values, and otherwise it has generated data in their place.
absl::Status DetachValuesFile(bool with_values, Case& test_case);

}  // namespace tensorsift::cli

#endif  // TENSORSIFT_FUZZ_CLI_CASE_FILES_H_
