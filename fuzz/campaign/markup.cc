#include "fuzz/campaign/markup.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "fuzz/system/stored_json.h"

namespace tensorsift {

std::string EscapeMarkup(absl::string_view text) {
  constexpr const char* kReplacement = "\xef\xbf\xbd";
  // The JSON library knows what is UTF-8.
  const auto valid =
      nlohmann::json::parse(JsonLine(std::string(text))).get<std::string>();
  std::string visible;
  for (char letter : valid) {
    if (absl::ascii_iscntrl(letter) && letter != '\n' && letter != '\t') {
      visible += kReplacement;
    } else {
      visible += letter;
    }
  }
  return absl::StrReplaceAll(visible, {{"&", "&amp;"},
                                       {"<", "&lt;"},
                                       {">", "&gt;"},
                                       {"\"", "&quot;"},
                                       {"'", "&#39;"},
                                       {"\xef\xbf\xbe", kReplacement},
                                       {"\xef\xbf\xbf", kReplacement}});
}

}  // namespace tensorsift
