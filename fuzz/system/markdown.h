// Escapes text for the reports that are written in Markdown.

#ifndef TENSORSIFT_FUZZ_SYSTEM_MARKDOWN_H_
#define TENSORSIFT_FUZZ_SYSTEM_MARKDOWN_H_

#include <string>

#include <absl/strings/str_replace.h>
#include <absl/strings/string_view.h>

namespace tensorsift::sys {

// Returns the text escaped so that it shows literally within one line or one
// table cell of Markdown.
inline std::string EscapeMarkdown(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"\\", "\\\\"},
                                    {"<", "&lt;"},
                                    {"&", "&amp;"},
                                    {"`", "\\`"},
                                    {"*", "\\*"},
                                    {"[", "\\["},
                                    {"|", "\\|"},
                                    {"\n", " "},
                                    {"\r", " "}});
}

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_MARKDOWN_H_
