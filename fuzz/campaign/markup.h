#ifndef TENSORSIFT_FUZZ_CAMPAIGN_MARKUP_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_MARKUP_H_

#include <string>

#include <absl/strings/string_view.h>

namespace tensorsift {

// Text for an element or a quoted attribute of HTML or XML. Control characters
// and bytes that are not UTF-8, which XML forbids, become U+FFFD.
std::string EscapeMarkup(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_MARKUP_H_
