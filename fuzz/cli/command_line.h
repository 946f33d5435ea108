#ifndef TENSORSIFT_FUZZ_CLI_COMMAND_LINE_H_
#define TENSORSIFT_FUZZ_CLI_COMMAND_LINE_H_

// The commands and their options, as a user types them.

#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/cli/account.h"

namespace tensorsift {

// Runs the command that the words name, whose outcome goes into the account. An
// error means that the words could not be parsed, and nothing ran.
absl::Status RunCommandLine(const std::vector<std::string>& words,
                            Account& account);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_COMMAND_LINE_H_
