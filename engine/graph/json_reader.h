// Strict reading of JSON files, with errors that give the path of the offending
// value.

#ifndef TENSORSIFT_ENGINE_GRAPH_JSON_READER_H_
#define TENSORSIFT_ENGINE_GRAPH_JSON_READER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "engine/graph/enum_names.h"

namespace tensorsift {
// The deepest nesting of lists and objects that a file may have.
inline constexpr int kMaxDepth = 32;
// How many characters of a key or value an error message quotes.
inline constexpr size_t kMaxQuotedLength = 60;

// Parses JSON that a person may have edited: in any Unicode encoding, and with
// comments. Fails on text that is too large or repeats a key.
absl::StatusOr<nlohmann::json> ParseJson(absl::string_view bytes);

// Returns the text of nlohmann's exception, without its leading error ID and
// cut to a readable length.
std::string MessageOf(const nlohmann::json::exception& error);

// A position in a JSON document. A read that fails returns a blank value and
// records the first error in a status that all cursors of the document share,
// so the caller checks that status once, at the end.
class JsonCursor {
 public:
  // `path` leads from the top level of the document to `value`.
  JsonCursor(const nlohmann::json& value, absl::Status& status,
             std::string path = "")
      : value_(&value), status_(&status), path_(std::move(path)) {}

  bool AsBool() const;
  int64_t AsInteger() const;
  uint64_t AsUnsigned() const;
  // Reads a number, or one of the strings "nan", "inf" and "-inf".
  double AsReal() const;
  // Reads a list of reals. Unlike AsList, this makes no cursor for each item,
  // as there may be millions.
  std::vector<double> AsReals() const;
  std::string AsString() const;
  std::vector<JsonCursor> AsList() const;
  // Reads a list, and returns the result of calling `read` on each item.
  template <typename Read>
  auto AsListOf(Read read) const {
    std::vector<std::invoke_result_t<Read, const JsonCursor&>> values;
    for (const JsonCursor& item : AsList())
      values.push_back(std::invoke(read, item));
    return values;
  }
  // Reads a list of an enum's names. `what` names the enum in the error.
  template <typename Enum>
  std::vector<Enum> AsEnums(absl::string_view what) const {
    return AsListOf(
        [&](const JsonCursor& item) { return item.AsEnum<Enum>(what); });
  }
  // Reads a string that must be one of `choices`, ignoring case. `what` names
  // the kind of choice in the error.
  std::string AsChoice(absl::string_view what,
                       const std::vector<std::string>& choices) const;

  template <typename Enum>
  Enum AsEnum(absl::string_view what) const {
    const std::vector<std::string> names(kEnumNames<Enum>.begin(),
                                         kEnumNames<Enum>.end());
    return FromName<Enum>(AsChoice(what, names)).value_or(Enum{});
  }

  // Fails unless the value is an object whose "format" is from 1 to this
  // number. Call this before AllowKeys, so that a newer file's keys are not
  // reported as misspellings.
  void RequireFormat(int format) const;
  // Fails unless the value is an object with no other keys than these.
  void AllowKeys(const std::vector<std::string>& keys) const;
  std::optional<JsonCursor> Optional(const std::string& key) const;
  JsonCursor Required(const std::string& key) const;
  // If the object has this key, assigns `read(child)` to `value`.
  template <typename Value, typename Read>
  void ReadIfAny(const std::string& key, Value& value, Read read) const {
    if (const auto child = Optional(key)) value = std::invoke(read, *child);
  }
  // Like ReadIfAny, for an enum. An error calls the enum by the key.
  template <typename Enum, typename Value>
  void ReadEnumIfAny(const std::string& key, Value& value) const {
    if (const auto child = Optional(key)) value = child->AsEnum<Enum>(key);
  }

  // Records an error at this value's path, unless the document already has one.
  void Fail(absl::string_view cause) const;

 private:
  // Returns the cursor of an item of this list.
  JsonCursor Item(size_t index) const;
  // Records "expected ..., found ..." unless `holds` is true. Returns `holds`.
  bool Expect(bool holds, absl::string_view expected) const;

  const nlohmann::json* value_;
  absl::Status* status_;
  std::string path_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_JSON_READER_H_
