#ifndef TENSORSIFT_FUZZ_CLI_CASE_FILES_H_
#define TENSORSIFT_FUZZ_CLI_CASE_FILES_H_

#include <vector>

#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "fuzz/cli/account.h"
#include "fuzz/store/store.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Errors name the file, and are invalid arguments.
absl::StatusOr<Case> LoadCase(const Path& file);

struct GivenFiles {
  std::vector<Path> cases;
  std::vector<Path> capture_records;  // Each capture.json among them.
};

// The files themselves, and the JSON files below each folder, through links
// too. Of a finding only its case counts, and of a campaign only its findings.
// The account expects each case, and has an error for a folder without any.
GivenFiles FindCases(const std::vector<Path>& paths, Account& account);

struct LoadedCase {
  Path file;
  Case test_case;
};

// Reports each file that cannot be read.
std::vector<LoadedCase> LoadCases(const GivenFiles& files, Account& account);
std::vector<LoadedCase> LoadCases(const std::vector<Path>& paths,
                                  Account& account);

// Store::Read, with its warnings printed.
absl::StatusOr<Store> ReadCampaign(const Path& folder);
void PrintWarnings(const Store& store);

// Enters each finding that the campaign has lost as not checked.
void ReportLostFindings(const Store& store, Account& account);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_CASE_FILES_H_
