// Implements terminal output with ANSI colour codes.

#include "fuzz/system/terminal.h"

#include <unistd.h>

#include <array>
#include <iostream>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "fuzz/system/files.h"

namespace tensorsift::sys {

std::string Printable(absl::string_view text) {
  std::string printable;
  for (char letter : text) {
    if (absl::ascii_iscntrl(letter)) {
      absl::StrAppendFormat(&printable, "\\x%02x", letter);
    } else {
      printable += letter;
    }
  }
  return printable;
}

std::string Paint(absl::string_view text, Tone tone) {
  constexpr std::array kColours = {32, 33, 31};
  if (isatty(STDOUT_FILENO) == 0 || !GetVariable("NO_COLOR").empty() ||
      GetVariable("TERM") == "dumb")
    return std::string(text);
  return absl::StrCat("\033[", kColours[static_cast<size_t>(tone)], "m", text,
                      "\033[0m");
}

void PrintWarning(absl::string_view warning) {
  std::cerr << "tensorsift: warning: " << warning << "\n";
}

void PrintWarnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) PrintWarning(Printable(warning));
}

}  // namespace tensorsift::sys
