// Escapes and colours text for a terminal, and prints warnings.

#ifndef TENSORSIFT_FUZZ_SYSTEM_TERMINAL_H_
#define TENSORSIFT_FUZZ_SYSTEM_TERMINAL_H_

#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace tensorsift::sys {

// Returns the text with each control character, which a case's names may hold,
// written as \xNN.
std::string Printable(absl::string_view text);

// Green, yellow or red.
enum class Tone : uint8_t { kGood, kDoubtful, kBad };

// Returns the text in colour if standard output is a terminal with colours and
// NO_COLOR is not set, and otherwise unchanged.
std::string Paint(absl::string_view text, Tone tone);

// Prints a warning to standard error as it is.
void PrintWarning(absl::string_view warning);
// Prints each warning on one line, with its control characters escaped.
void PrintWarnings(const std::vector<std::string>& warnings);

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_TERMINAL_H_
