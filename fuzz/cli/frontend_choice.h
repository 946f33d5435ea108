#ifndef TENSORSIFT_FUZZ_CLI_FRONTEND_CHOICE_H_
#define TENSORSIFT_FUZZ_CLI_FRONTEND_CHOICE_H_

#include <string>

#include <absl/status/status.h>

namespace tensorsift {

// Makes every worker use this frontend: a release, or a folder with its
// headers. In a checkout, a worker that is missing or out of date is built.
absl::Status ChooseFrontend(const std::string& version_or_folder);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_FRONTEND_CHOICE_H_
