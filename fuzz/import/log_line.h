// Helpers for single lines of a log, which see past what terminals, launchers
// and the program itself have added.

#ifndef TENSORSIFT_FUZZ_IMPORT_LOG_LINE_H_
#define TENSORSIFT_FUZZ_IMPORT_LOG_LINE_H_

#include <optional>
#include <string>

#include <absl/strings/string_view.h>

namespace tensorsift::importer {

// Returns the line without a terminal's escape sequences.
std::string WithoutColours(absl::string_view line);

// Returns the text from the first `before` to the next `after`, or to the end
// of the line if no `after` follows. Returns nothing if there is no `before`.
std::optional<std::string> TextBetween(absl::string_view line,
                                       absl::string_view before,
                                       absl::string_view after);

// Returns the part of a launcher's prefix that identifies the process which
// wrote the line, such as "[rank3]". Returns "" if there is none.
std::string RankOf(absl::string_view line);

// Whether the line could come from the inside of indented JSON.
bool IsInsideJson(absl::string_view line);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LOG_LINE_H_
