// Recognises escape sequences, launchers' prefixes and fragments of JSON in a
// line, with regular expressions.

#include "fuzz/import/log_line.h"

#include <re2/re2.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "engine/graph/platform.h"

namespace tensorsift::importer {

std::string WithoutColours(absl::string_view line) {
  static const LazyRE2 kEscape = {R"(\x1b(\[[0-?]*[ -/]*[@-~]|\(B))",
                                  RE2::Latin1};
  std::string plain(line);
  RE2::GlobalReplace(&plain, *kEscape, "");
  return plain;
}

std::optional<std::string> TextBetween(absl::string_view line,
                                       absl::string_view before,
                                       absl::string_view after) {
  const size_t start = line.find(before);
  if (start == absl::string_view::npos) return std::nullopt;
  line.remove_prefix(start + before.size());
  return std::string(line.substr(0, line.find(after)));
}

std::string RankOf(absl::string_view line) {
  constexpr size_t kLongestPrefix = 200;
  static const LazyRE2 kRank = {
      // The alternatives are the bracketed prefixes of torchrun, mpirun and
      // kubectl; the "pid=" of Ray and vLLM; and the prefixes of srun and
      // Docker Compose, which may follow a CI system's timestamp.
      R"((\[(?:[A-Za-z_]* ?\d+(?:,\d+)?|pod/[^\]]+)\]|pid=\d+)|^(?:\S+Z )? *(\d+: ?|[\w.-]+ +\|))",
      RE2::Latin1};
  line = line.substr(0, kLongestPrefix);
  for (const char* text : {"i! ", "I! ", "[cudnn_frontend]", "{", "\""})
    line = line.substr(0, line.find(text));
  std::string named;
  std::string numbered;
  if (!line.empty())
    RE2::PartialMatch({line.data(), line.size()}, *kRank, &named, &numbered);
  return named + std::string(absl::StripAsciiWhitespace(numbered));
}

std::optional<RecordHeading> HeadingIn(absl::string_view line) {
  constexpr absl::string_view kStart = "! CuDNN (v";
  constexpr absl::string_view kFunction = ") function ";
  const size_t start = line.find(kStart);
  const size_t function = line.find(kFunction, start);
  if (start == 0 || function == absl::string_view::npos) return std::nullopt;
  const absl::string_view name = line.substr(function + kFunction.size());
  const absl::string_view version = line.substr(start + kStart.size());
  RecordHeading heading{line[start - 1], name.substr(0, name.find('('))};
  if (int number = 0;
      absl::SimpleAtoi(version.substr(0, version.find_first_of(" )")), &number))
    heading.version = VersionText(number);
  return heading;
}

std::optional<absl::string_view> FieldIn(absl::string_view line,
                                         absl::string_view mark) {
  // A letter before the mark means that the line is the program's own output,
  // such as "Hi! ".
  const size_t start = line.find(mark);
  if (start == absl::string_view::npos ||
      (start > 0 && absl::ascii_isalpha(line[start - 1])))
    return std::nullopt;
  return line.substr(start + mark.size());
}

std::optional<std::string> ThreadIn(absl::string_view line) {
  const size_t start = line.find("! Process=");
  if (start == absl::string_view::npos) return std::nullopt;
  return TextBetween(line.substr(start), "! ", "; GPU=");
}

bool NamesRefusal(absl::string_view text) {
  return absl::StrContains(text, "CUDNN_STATUS_NOT_SUPPORTED") ||
         absl::StrContains(text, "CUDNN_STATUS_BAD_PARAM");
}

std::string WithQuotedNonFinites(absl::string_view json) {
  static const LazyRE2 kInfinity = {R"re((":-?)(?i:inf(?:inity)?)\b)re",
                                    RE2::Latin1};
  static const LazyRE2 kBare = {R"re(":(-?(?i:inf|nan))\b)re", RE2::Latin1};
  std::string text(json);
  RE2::GlobalReplace(&text, *kInfinity, R"(\1inf)");
  RE2::GlobalReplace(&text, *kBare, R"(":"\1")");
  return text;
}

bool IsInsideJson(absl::string_view line) {
  static const LazyRE2 kTokens = {
      R"re((?:"(?:\\.|[^"\\])*"|-?\d[-+.\deE]*|true|false|null|[\s{}\[\],:])+)re",
      RE2::Latin1};
  return line.find_first_of(" \t\"") == 0 &&
         RE2::FullMatch({line.data(), line.size()}, *kTokens);
}

}  // namespace tensorsift::importer
