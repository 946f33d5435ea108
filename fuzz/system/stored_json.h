#ifndef TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_
#define TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_

// JSON that the program writes, and later reads back.

#include <stdexcept>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "engine/graph/enum_names.h"

namespace tensorsift {

// Bytes that are not UTF-8, which logs and paths may hold, become U+FFFD.
std::string JsonLine(const nlohmann::json& json);
std::string JsonPage(const nlohmann::json& json);

// Checks the document's "format" and hands it to `read`. What `read` throws, as
// for a missing key or a wrong type, becomes an invalid-argument error.
absl::Status ReadStoredJson(
    absl::string_view text, int format,
    absl::FunctionRef<void(const nlohmann::json&)> read);

// A document whose large members have been cut out, so that they can be parsed
// one at a time. A number stands in the place of each: its index in `members`.
struct JsonOutline {
  std::string text;
  std::vector<absl::string_view> members;  // They point into the document.

  // These take the number that stands for a member. Within a `read` of
  // ReadStoredJson, they throw if it is none or cannot be parsed.
  absl::string_view Member(const nlohmann::json& number) const;
  nlohmann::json ParseMember(const nlohmann::json& number) const;
};

// Cuts out every object that is the value of one of these keys of the top
// level, or that is an element of such a value.
absl::StatusOr<JsonOutline> OutlineOfJson(absl::string_view document,
                                          const std::vector<std::string>& keys);

// For such a `read`: the enum that an object names under `key`.
template <typename Enum>
Enum ReadName(const nlohmann::json& json, const std::string& key) {
  const std::string name = json.at(key);
  if (const std::optional<Enum> known = FromName<Enum>(name)) return *known;
  throw std::invalid_argument("its " + key + " '" + name + "' is not one of " +
                              AllNames<Enum>());
}

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_
