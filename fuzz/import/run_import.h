// Turns cuDNN's logs into a folder of cases. The logs are either given, or
// captured from a program that is run for the purpose.

#ifndef TENSORSIFT_FUZZ_IMPORT_RUN_IMPORT_H_
#define TENSORSIFT_FUZZ_IMPORT_RUN_IMPORT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/import/case_folder.h"
#include "fuzz/system/process.h"

namespace tensorsift::importer {

struct ImportConfig {
  std::vector<sys::Path> logs;
  sys::Path out;
};

struct CaptureConfig {
  std::vector<std::string> command;  // The program and its arguments.
  sys::Path out;
  sys::Path logs;  // A new folder to keep the logs in. Empty to discard them.
  Values values = Values::kNone;
  sys::Redirection redirection;  // Of the program's output.
  // The libcudnn.so.9 that the program must run on, and the variables that make
  // it find the rest of that cuDNN. Without them it loads its own.
  sys::Path cudnn;
  std::map<std::string, std::string> variables;
  // The folder's earlier captures that this one replaces.
  enum class Replaces : uint8_t { kOnSameCudnn, kAll, kNone };
  Replaces replaces = Replaces::kOnSameCudnn;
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

// Runs the program with the recorder in it, and imports its calls. If the
// caller holds a DeferredStop, a signal stops the program and cancels the
// import.
ImportReport RunCapture(const CaptureConfig& config);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_RUN_IMPORT_H_
