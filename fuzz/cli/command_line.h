// Parses the command line, and runs the command that it names.

#ifndef TENSORSIFT_FUZZ_CLI_COMMAND_LINE_H_
#define TENSORSIFT_FUZZ_CLI_COMMAND_LINE_H_

#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/cli/account.h"

namespace tensorsift::cli {

// Runs the command in `words`, of which the first is the program's name. The
// command's outcome goes into the account. An error means that the words could
// not be parsed, and that nothing ran.
absl::Status RunCommandLine(const std::vector<std::string>& words,
                            Account& account);

}  // namespace tensorsift::cli

#endif  // TENSORSIFT_FUZZ_CLI_COMMAND_LINE_H_
