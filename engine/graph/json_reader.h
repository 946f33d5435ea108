// Strict reading of JSON, with errors that say where.

#ifndef TENSORSIFT_ENGINE_GRAPH_JSON_READER_H_
#define TENSORSIFT_ENGINE_GRAPH_JSON_READER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "engine/graph/enum_names.h"

namespace tensorsift {
inline constexpr int kMaxDepth = 32;
inline constexpr size_t kMaxQuotedLength = 60;  // Letters of a key or a value.

// For what people write: in any of Unicode's encodings, with comments, within
// CheckLimits.
absl::StatusOr<nlohmann::json> ParseJson(absl::string_view bytes);

// The library's message, without its number.
std::string MessageOf(const nlohmann::json::exception& error);

// A value in a document. A read that fails returns a blank value and records
// the first error in the status that all cursors of the document share, so a
// caller checks once, at the end.
class JsonCursor {
 public:
  JsonCursor(const nlohmann::json& value, absl::Status& status)
      : value_(&value), status_(&status) {}

  bool AsBool() const;
  int64_t AsInteger() const;
  uint64_t AsUnsigned() const;
  // Takes "nan", "inf" and "-inf" too.
  double AsReal() const;
  // Without the cursor that AsList would make for each of millions.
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
  // A string among `choices`, in any case. `what` names their kind in the
  // error.
  std::string AsChoice(absl::string_view what,
                       const std::vector<std::string>& choices) const;

  template <typename Enum>
  Enum AsEnum(absl::string_view what) const {
    const std::vector<std::string> names(kEnumNames<Enum>.begin(),
                                         kEnumNames<Enum>.end());
    return FromName<Enum>(AsChoice(what, names)).value_or(Enum{});
  }

  // The value must be an object whose "format" is this. Ask it first, as a
  // newer file's keys are not misspellings.
  void RequireFormat(int format) const;
  // The value must be an object with no other keys than these.
  void AllowKeys(const std::vector<std::string>& keys) const;
  std::optional<JsonCursor> Optional(const std::string& key) const;
  JsonCursor Required(const std::string& key) const;
  // If the key is there, gives `value` what `read` makes of it.
  template <typename Value, typename Read>
  void ReadIfAny(const std::string& key, Value& value, Read read) const {
    if (const auto child = Optional(key)) value = std::invoke(read, *child);
  }
  // The same for an enum, which errors call by its key.
  template <typename Enum, typename Value>
  void ReadEnumIfAny(const std::string& key, Value& value) const {
    if (const auto child = Optional(key)) value = child->AsEnum<Enum>(key);
  }

  void Fail(absl::string_view cause) const;

 private:
  JsonCursor Child(const nlohmann::json& value, std::string path) const;
  bool Expect(bool holds, absl::string_view expected) const;

  const nlohmann::json* value_;
  absl::Status* status_;
  std::string path_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_JSON_READER_H_
