// Prepares a file's bytes for the JSON parser: checks their size and nesting,
// and converts them to UTF-8.

#ifndef TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_
#define TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace tensorsift {

// Whether the bytes start with a UTF-16 byte order mark, as output redirected
// by PowerShell does.
bool IsUtf16(absl::string_view bytes);

// Converts JSON text from UTF-8, UTF-16 or UTF-32 to UTF-8. Fails if the text
// is too large, is nested too deeply or repeats a key within an object.
absl::StatusOr<std::string> CheckedUtf8Json(absl::string_view bytes);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CASE_TEXT_H_
