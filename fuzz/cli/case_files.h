#ifndef TENSORSIFT_FUZZ_CLI_CASE_FILES_H_
#define TENSORSIFT_FUZZ_CLI_CASE_FILES_H_

#include <vector>

#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "fuzz/cli/exit_code.h"
#include "fuzz/store/store.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Errors name the file, and are invalid arguments.
absl::StatusOr<Case> LoadCase(const Path& file);

// The files themselves, and the .json files below each folder. Of a finding
// only its case counts, and of a campaign only its findings. A folder with no
// case in it is reported, and raises `exit_code`.
std::vector<Path> FindCases(const std::vector<Path>& paths,
                            ExitCode& exit_code);

struct LoadedCase {
  Path file;
  Case test_case;
};
// Reports each file that cannot be read, and makes `exit_code` say so.
std::vector<LoadedCase> LoadCases(const std::vector<Path>& paths,
                                  ExitCode& exit_code);

// Store::Read, with its warnings printed.
absl::StatusOr<Store> ReadCampaign(const Path& folder);
void PrintWarnings(const Store& store);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_CASE_FILES_H_
