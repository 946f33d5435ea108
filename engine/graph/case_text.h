// What is done to a file's bytes before they are parsed as JSON.

#ifndef TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_
#define TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace tensorsift {

// Whether it starts with the byte order mark of UTF-16, as what PowerShell
// redirects does.
bool IsUtf16(absl::string_view bytes);

// UTF-8, from any of Unicode's encodings. Refuses what CheckLimits would.
absl::StatusOr<std::string> Utf16ToUtf8(absl::string_view bytes);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_
