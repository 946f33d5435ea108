// Implements the reading and writing of stored JSON. Outlines come from
// RapidJSON's streaming parser, which needs no tree of the whole document.

#include "fuzz/system/stored_json.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "engine/graph/json_reader.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::sys {

namespace {

// A RapidJSON handler that records where each object that an outline cuts out
// begins and ends.
class MemberFinder
    : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, MemberFinder> {
 public:
  MemberFinder(const rapidjson::MemoryStream& input,
               const std::vector<std::string>& keys)
      : input_(input), keys_(keys) {}

  const std::vector<std::pair<size_t, size_t>>& spans() const { return spans_; }

  bool Key(const char* key, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == 1)
      is_wanted_ = std::ranges::count(keys_, std::string(key, size)) > 0;
    return true;
  }
  bool StartObject() {
    if (++depth_ == 2 && is_wanted_) spans_.emplace_back(input_.Tell() - 1, 0);
    return depth_ <= kMaxDepth && std::ssize(spans_) <= kMostMembers;
  }
  bool EndObject(rapidjson::SizeType /*size*/) {
    if (depth_-- == 2 && is_wanted_) spans_.back().second = input_.Tell();
    return true;
  }
  bool StartArray() { return ++arrays_ <= kMaxDepth; }
  bool EndArray(rapidjson::SizeType /*size*/) { return --arrays_ >= 0; }

  static constexpr int64_t kMostMembers = 2'000'000;

 private:
  const rapidjson::MemoryStream& input_;
  const std::vector<std::string>& keys_;
  std::vector<std::pair<size_t, size_t>> spans_;
  int depth_ = 0;           // How many objects are open.
  int arrays_ = 0;          // How many arrays are open.
  bool is_wanted_ = false;  // Whether the current top-level key is in `keys_`.
};

}  // namespace

absl::string_view JsonOutline::Member(const nlohmann::json& number) const {
  if (!number.is_number_unsigned() || number.get<size_t>() >= members.size())
    throw std::invalid_argument("one of its entries is not an object");
  return members[number.get<size_t>()];
}

nlohmann::json JsonOutline::ParseMember(const nlohmann::json& number) const {
  absl::StatusOr<nlohmann::json> member = ParseJson(Member(number));
  if (!member.ok())
    throw std::invalid_argument(std::string(member.status().message()));
  return *std::move(member);
}

absl::StatusOr<JsonOutline> OutlineOfJson(
    absl::string_view document, const std::vector<std::string>& keys) {
  absl::ConsumePrefix(&document, "\xef\xbb\xbf");
  rapidjson::MemoryStream input(document.data(), document.size());
  MemberFinder finder(input, keys);
  const rapidjson::ParseResult parsed =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(input,
                                                                       finder);
  if (std::ssize(finder.spans()) > MemberFinder::kMostMembers)
    return absl::InvalidArgumentError(
        absl::StrCat("it has over ", MemberFinder::kMostMembers,
                     " entries, which is the limit"));
  if (parsed.IsError())
    return absl::InvalidArgumentError(absl::StrCat(
        "its JSON is cut short or garbled at byte ", parsed.Offset()));
  JsonOutline outline;
  size_t copied = 0;
  for (const auto& [begin, end] : finder.spans()) {
    absl::StrAppend(&outline.text, document.substr(copied, begin - copied),
                    outline.members.size());
    outline.members.push_back(document.substr(begin, end - begin));
    copied = end;
  }
  absl::StrAppend(&outline.text, document.substr(copied));
  return outline;
}

std::string JsonLine(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

std::string IndentedJson(const nlohmann::json& json) {
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

void AddMissingKeys(nlohmann::json& object, const nlohmann::json& blank,
                    const std::vector<const char*>& keys) {
  for (const auto& [key, value] : blank.items()) {
    if (keys.empty() || std::ranges::count(keys, key) > 0)
      object.emplace(key, value);
  }
}

absl::Status ReadStoredJson(absl::string_view text, int format,
                            absl::FunctionRef<void(nlohmann::json&)> read) {
  TS_ASSIGN_OR_RETURN(nlohmann::json json, ParseJson(text));
  try {
    absl::Status status;
    JsonCursor(json, status).RequireFormat(format);
    if (status.ok()) read(json);
    return status;
  } catch (const nlohmann::json::exception& exception) {
    return absl::InvalidArgumentError(MessageOf(exception));
  } catch (const std::invalid_argument& exception) {
    return absl::InvalidArgumentError(exception.what());
  }
}

}  // namespace tensorsift::sys
