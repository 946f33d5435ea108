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

// The first line of a record in the backend's log, such as "I! CuDNN (v91900
// 56) function cudnnConvolutionForward() called:".
struct RecordHeading {
  char level;  // 'I' for a call, 'W' for a warning, and 'E' for an error.
  absl::string_view function;
  std::string version;  // As in "9.19.0". Empty if it is garbled.
};
std::optional<RecordHeading> HeadingIn(absl::string_view line);

// Returns what follows `mark`, such as "i! ", in a line from inside a record.
// Returns nothing for any other line.
std::optional<absl::string_view> FieldIn(absl::string_view line,
                                         absl::string_view mark);

// Returns the process and the thread that the last line of a record names, as
// in "Process=7; Thread=8". Returns nothing for any other line.
std::optional<std::string> ThreadIn(absl::string_view line);

// Whether the text names a status which means that a call did not run.
bool NamesRefusal(absl::string_view text);

// Returns the JSON with each bare infinity or NaN, which cuDNN 9.14 writes, as
// the string that later releases write.
std::string WithQuotedNonFinites(absl::string_view json);

// Whether the line could come from the inside of indented JSON.
bool IsInsideJson(absl::string_view line);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LOG_LINE_H_
