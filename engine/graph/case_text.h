// What is done to a case's bytes before they are parsed.

#ifndef TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_
#define TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorsift {

inline constexpr int64_t kMostObjects =
    500'000;  // Ops and tensors, nearly all of them.
inline constexpr int64_t kMostValues = 20'000'000;

// Whether it starts with the byte order mark of UTF-16, as what PowerShell
// redirects does.
bool IsUtf16(absl::string_view bytes);
// Refuses what CheckLimits would.
absl::StatusOr<std::string> Utf16ToUtf8(absl::string_view bytes);

// Refuses text that is past the format's limits, in a fraction of the time that
// parsing it takes, and in no memory.
absl::Status CheckLimits(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_
