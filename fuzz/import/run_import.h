// Turns cuDNN's logs into a folder of cases. The logs are either given, or
// captured from a program that is run for the purpose.

#ifndef TENSORSIFT_FUZZ_IMPORT_RUN_IMPORT_H_
#define TENSORSIFT_FUZZ_IMPORT_RUN_IMPORT_H_

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/import/case_folder.h"

namespace tensorsift::importer {

struct ImportConfig {
  std::vector<sys::Path> logs;
  sys::Path out;
};

struct CaptureConfig {
  std::vector<std::string> command;  // The program and its arguments.
  sys::Path out;
  sys::Path logs;  // A new folder to keep the logs in. Empty to discard them.
  // Whether the program's standard output goes to standard error.
  bool output_to_error = false;
};

struct ImportReport {
  ImportResult imported;
  // What was done to the folder. Empty if the import failed before it was
  // stored.
  std::optional<StoredImport> stored;
  // Errors after which the import went on: unreadable logs, and a captured
  // program that did not succeed.
  std::vector<absl::Status> errors;
  // Why the import failed as a whole, as when it gave no case.
  absl::Status status;
};

ImportReport RunImport(const ImportConfig& config);

// Runs the program with cuDNN's logs on, and imports them. If the caller holds
// a DeferredStop, a signal stops the program and cancels the import.
ImportReport RunCapture(const CaptureConfig& config);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_RUN_IMPORT_H_
