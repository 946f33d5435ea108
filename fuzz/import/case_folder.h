#ifndef TENSORSIFT_FUZZ_IMPORT_CASE_FOLDER_H_
#define TENSORSIFT_FUZZ_IMPORT_CASE_FOLDER_H_

// The folder that imported cases go into, and the capture.json in it.

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/import/capture_record.h"
#include "fuzz/import/importer.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Within the folder, it gets the cases of a capture that a later one replaces.
// Commands pass over hidden folders.
inline constexpr const char* kReplacedFolder = ".replaced";

enum class CaseChange : uint8_t { kNew, kUpdated, kNone };

struct StoredImport {
  std::vector<CaseChange> changes;  // One for each case of the import.
  int64_t replaced_cases = 0;
  std::vector<std::string> warnings;
};

// A capture that has begun.
struct CaptureStart {
  CapturedRun run;
  CaptureRecord earlier;  // The runs that the folder had.
};

// Records that a capture is running. Whatever stops it, the cases that are in
// the folder then no longer pass for the whole program.
absl::StatusOr<CaptureStart> BeginCapture(const Path& folder,
                                          const std::string& program);

// Writes the cases, and adds the run to capture.json. An import replaces only
// the record of an import of the same logs. A capture replaces the `earlier`
// captures on the same cuDNN, and their cases.
absl::StatusOr<StoredImport> StoreImport(const Path& folder,
                                         const ImportResult& result,
                                         const CaptureRecord& earlier);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_CASE_FOLDER_H_
