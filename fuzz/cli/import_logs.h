#ifndef TENSORSIFT_FUZZ_CLI_IMPORT_LOGS_H_
#define TENSORSIFT_FUZZ_CLI_IMPORT_LOGS_H_

// What `import` and `capture` share: reading the logs, and printing what they
// gave.

#include <vector>

#include <absl/status/status.h>

#include "fuzz/cli/account.h"
#include "fuzz/import/importer.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Reports each log that cannot be read.
ImportResult ReadLogs(const std::vector<Path>& logs, Account& account);

// Writes the cases and capture.json into the folder, and prints them. `earlier`
// is as for StoreImport.
absl::Status StoreAndPrint(const ImportResult& result, const Path& folder,
                           const CaptureRecord& earlier, bool json);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_IMPORT_LOGS_H_
