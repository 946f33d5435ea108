// Writes imported cases into a folder, and keeps that folder's capture.json up
// to date.

#ifndef TENSORSIFT_FUZZ_IMPORT_CASE_FOLDER_H_
#define TENSORSIFT_FUZZ_IMPORT_CASE_FOLDER_H_

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/import/capture_record.h"
#include "fuzz/import/importer.h"
#include "fuzz/system/files.h"

namespace tensorsift::importer {

// The subfolder that receives a capture's cases when a later capture replaces
// it. It is hidden, so that commands skip it.
inline constexpr const char* kReplacedFolder = ".replaced";

// What storing a case did to its file.
enum class CaseChange : uint8_t { kNew, kUpdated, kNone };

// What StoreImport changed in the folder.
struct StoredImport {
  std::vector<CaseChange> changes;  // One for each case of the import.
  int64_t replaced_cases = 0;       // How many went to kReplacedFolder.
  std::vector<std::string> warnings;
};

// A capture that BeginCapture has recorded as running.
struct CaptureStart {
  CapturedRun run;
  CaptureRecord earlier;  // The runs that the folder had before.
};

// Records in capture.json that a capture is running. If the capture never
// finishes, the record says so, and the cases in the folder are not mistaken
// for the whole program.
absl::StatusOr<CaptureStart> BeginCapture(const sys::Path& folder,
                                          const std::string& program);

// Gives each case the name that a file of the same graph already has in the
// folder. A file's name ends in a hash of its graph, which this goes by.
void AdoptExistingNames(const sys::Path& folder, ImportResult& result);

// Writes the cases, and adds the run to capture.json. An import replaces only
// the records of earlier imports whose logs it has all read again. A capture
// replaces the captures in `replaced` that ran on the same cuDNN, or all of
// them with `on_any_cudnn`, and their cases.
absl::StatusOr<StoredImport> StoreImport(const sys::Path& folder,
                                         const ImportResult& result,
                                         const CaptureRecord& replaced,
                                         bool on_any_cudnn = false);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_CASE_FOLDER_H_
