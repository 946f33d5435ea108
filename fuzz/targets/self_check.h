// The check with which the target fuzz_case tests tensorsift's own code.

#ifndef TENSORSIFT_FUZZ_TARGETS_SELF_CHECK_H_
#define TENSORSIFT_FUZZ_TARGETS_SELF_CHECK_H_

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace tensorsift::targets {

// Runs any text through the parser, the validator and the oracle. Returns an
// error if they contradict themselves; text that is not a valid case is no
// error.
absl::Status CheckOwnCode(absl::string_view text);

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_SELF_CHECK_H_
