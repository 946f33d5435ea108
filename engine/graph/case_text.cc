#include "engine/graph/case_text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/graph/json_reader.h"
#include "engine/graph/status_macros.h"

namespace tensorsift {
namespace {

// The last byte of the string or the comment that starts here.
size_t EndOfText(absl::string_view text, size_t start) {
  if (text[start] == '"') {
    size_t at = start;
    for (bool escaped = true; escaped;) {
      at = text.find('"', at + 1);
      if (at == absl::string_view::npos) return text.size();
      escaped = (at - text.find_last_not_of('\\', at - 1)) % 2 == 0;
    }
    return at;
  }
  if (absl::StartsWith(text.substr(start), "/*"))
    return std::min(text.find("*/", start + 2), text.size()) + 1;
  const auto* line_end = std::find_if(
      text.begin() + start, text.end(),
      [](char letter) { return letter == '\n' || letter == '\r'; });
  return line_end - text.begin();
}

// A byte for each code unit, which keeps all that the limits count.
std::string OutlineOfUtf16(absl::string_view bytes) {
  const bool little_endian = absl::StartsWith(bytes, "\xff");
  std::string outline(bytes.size() / 2, ' ');
  const char* units = bytes.data();
  char* letters = outline.data();
  for (size_t i = 0; i < bytes.size() / 2; ++i) {
    const char first = units[2 * i];
    const char second = units[2 * i + 1];
    const char low = little_endian ? first : second;
    letters[i] = (little_endian ? second : first) == 0 ? low : '?';
  }
  return outline;
}

absl::Status Past(absl::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat("the case ", what, ", which is the limit"));
}

}  // namespace

bool IsUtf16(absl::string_view bytes) {
  return absl::StartsWith(bytes, "\xff\xfe") ||
         absl::StartsWith(bytes, "\xfe\xff");
}

absl::StatusOr<std::string> Utf16ToUtf8(absl::string_view bytes) {
  // Converting takes longer than a refusal should.
  TS_RETURN_IF_ERROR(CheckLimits(OutlineOfUtf16(bytes)));
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(opened) == -1)
    return absl::InvalidArgumentError(
        "this is UTF-16, which this system cannot convert; save it as UTF-8");
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  text.reserve(bytes.size() / 2 * 3);
  char* from = const_cast<char*>(bytes.data());  // NOLINT(*-const-cast)
  size_t left = bytes.size();
  std::array<char, 1 << 16> block;
  for (bool is_full = true; is_full;) {
    char* to = block.data();
    size_t room = block.size();
    is_full = iconv(converter.get(), &from, &left, &to, &room) ==
                  static_cast<size_t>(-1) &&
              errno == E2BIG;
    text.append(block.data(), to);
  }
  if (left > 0)
    return absl::InvalidArgumentError(
        absl::StrCat("this starts as UTF-16, but is not that from byte ",
                     bytes.size() - left));

  return text;
}

absl::Status CheckLimits(absl::string_view text) {
  // A shorter text is past none but the depth, which the parser reports with
  // its place.
  if (std::ssize(text) <= kMostObjects) return absl::OkStatus();
  int64_t objects = 0;
  int64_t values = 0;
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '"':
      case '/':
        at = EndOfText(text, at);
        break;
      case ',':
        if (++values > kMostValues)
          return Past(absl::StrCat("has over ", kMostValues, " values"));
        break;
      case '{':
        if (++objects > kMostObjects)
          return Past(
              absl::StrCat("has over ", kMostObjects, " ops and tensors"));
        [[fallthrough]];
      case '[':
        if (++depth > kMaxDepth)
          return Past(absl::StrCat("is nested more than ", kMaxDepth, " deep"));
        break;
      case '}':
      case ']':
        --depth;
        break;
      default:
        break;
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorsift
