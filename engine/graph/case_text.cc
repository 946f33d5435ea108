// Scans JSON text with RapidJSON's streaming reader, which checks the limits
// without building a document, and transcodes the text to UTF-8.

#include "engine/graph/case_text.h"

#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>

#include "engine/graph/json_reader.h"
#include "engine/graph/status_macros.h"

namespace tensorsift {
namespace {

// The most objects and values that a file may have. Nearly all JSON objects in
// a case are ops and tensors.
constexpr int64_t kMaxObjects = 500'000;
constexpr int64_t kMaxValues = 20'000'000;

using Unicode = rapidjson::AutoUTF<unsigned>;
using Decoder =
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

// An input stream that turns carriage returns into line feeds, because
// RapidJSON ends a comment only at a line feed.
struct LineFeedDecoder : Decoder {
  using Decoder::Decoder;
  Ch Take() {
    const Ch letter = Decoder::Take();
    return letter == '\r' ? '\n' : letter;
  }
};

// A RapidJSON handler that stops the parse at the first exceeded limit or
// repeated key.
class LimitChecker
    : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LimitChecker> {
 public:
  bool Default() {
    if (!levels_.empty()) ++levels_.back().finished_items;
    return ++values_ <= kMaxValues || FailOverLimit(kMaxValues, " values");
  }
  bool RawNumber(const char* /*text*/, rapidjson::SizeType /*size*/,
                 bool /*copy*/) {
    return Default();
  }
  // Strings and lists have a limit of their own, because each takes the memory
  // of several numbers once it is parsed.
  bool String(const char* /*text*/, rapidjson::SizeType /*size*/,
              bool /*copy*/) {
    return CountAllocation() && Default();
  }
  bool StartObject() {
    return ++objects_ <= kMaxObjects
               ? StartArray()
               : FailOverLimit(kMaxObjects, " ops and tensors");
  }
  bool StartArray() {
    if (std::ssize(levels_) == kMaxDepth)
      return Fail(absl::StrCat("nested more than ", kMaxDepth, " deep"));
    levels_.emplace_back();
    return CountAllocation();
  }
  bool Key(const char* key, rapidjson::SizeType size, bool /*copy*/) {
    levels_.back().key.assign(key, size);
    return levels_.back().keys.insert(levels_.back().key).second ||
           Fail("this key is given twice");
  }
  bool EndObject(rapidjson::SizeType size) { return EndArray(size); }
  bool EndArray(rapidjson::SizeType size) {
    levels_.pop_back();
    values_ -= size > 0 ? 1 : 0;
    return Default();
  }

  const absl::Status& status() const { return status_; }

 private:
  // A list or object that is still open.
  struct Level {
    absl::flat_hash_set<std::string> keys;
    std::string key;
    int64_t finished_items = 0;
  };

  bool CountAllocation() {
    constexpr int64_t kMaxAllocations = 10 * kMaxObjects;
    return ++allocations_ <= kMaxAllocations ||
           FailOverLimit(kMaxAllocations, " lists and strings");
  }

  bool FailOverLimit(int64_t limit, const char* what) {
    status_ = absl::InvalidArgumentError(absl::StrCat(
        "the file has over ", limit, what, ", which is the limit"));
    return false;
  }

  bool Fail(absl::string_view cause) {
    std::string path;
    for (const Level& level : levels_) {
      path += level.keys.empty() ? absl::StrCat("[", level.finished_items, "]")
                                 : (path.empty() ? "" : ".") +
                                       level.key.substr(0, kMaxQuotedLength);
    }
    status_ = absl::InvalidArgumentError(
        absl::StrCat(path.empty() ? "top level" : path, ": ", cause));
    return false;
  }

  std::vector<Level> levels_;
  int64_t objects_ = 0;
  int64_t values_ = 0;
  int64_t allocations_ = 0;
  absl::Status status_;
};

// Refuses text that exceeds the limits or repeats a key, in a fraction of the
// time that parsing it takes. Syntax errors are left for the parser to report.
absl::Status CheckLimits(absl::string_view text) {
  rapidjson::MemoryStream memory(text.data(), text.size());
  LineFeedDecoder input(memory);
  LimitChecker limits;
  rapidjson::GenericReader<Unicode, rapidjson::UTF8<>>()
      .Parse<rapidjson::kParseCommentsFlag |
             rapidjson::kParseNumbersAsStringsFlag>(input, limits);
  return limits.status();
}

}  // namespace

bool IsUtf16(absl::string_view bytes) {
  return absl::StartsWith(bytes, "\xff\xfe") ||
         absl::StartsWith(bytes, "\xfe\xff");
}

absl::StatusOr<std::string> CheckedUtf8Json(absl::string_view bytes) {
  TS_RETURN_IF_ERROR(CheckLimits(bytes));
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  Decoder input(memory);
  // UTF-8 text is returned without validation, so that its comments may be in
  // any encoding that is a superset of ASCII.
  if (input.GetType() == rapidjson::kUTF8) return std::string(bytes);
  rapidjson::StringBuffer text;
  while (input.Peek() != 0 || memory.Tell() < bytes.size()) {
    if (!rapidjson::Transcoder<Unicode, rapidjson::UTF8<>>::Transcode(input,
                                                                      text))
      return absl::InvalidArgumentError(
          absl::StrCat("this starts as UTF-16, but is not that before byte ",
                       memory.Tell()));
  }
  return std::string(text.GetString(), text.GetSize());
}

}  // namespace tensorsift
