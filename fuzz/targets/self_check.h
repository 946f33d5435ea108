#ifndef TENSORSIFT_FUZZ_TARGETS_SELF_CHECK_H_
#define TENSORSIFT_FUZZ_TARGETS_SELF_CHECK_H_

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace tensorsift {

// Takes any text through the parser, the validator and the oracle, and fails
// when they contradict themselves.
absl::Status CheckOwnCode(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_SELF_CHECK_H_
