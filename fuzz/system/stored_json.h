// Writes and reads the JSON files that the program stores, such as findings and
// gate results.

#ifndef TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_
#define TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_

#include <stdexcept>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "fuzz/system/json_fields.h"

namespace tensorsift::sys {

// These return the JSON as text that ends in a newline: on a single line, or
// indented. Bytes that are not UTF-8, which logs and paths may hold, become
// U+FFFD.
std::string JsonLine(const nlohmann::json& json);
std::string IndentedJson(const nlohmann::json& json);

// Parses the text, checks that its "format" is from 1 to `format`, and passes
// the document to `read`, which upgrades an earlier format first. An exception
// from `read`, as for a missing key or a wrong type, becomes an
// invalid-argument error.
absl::Status ReadStoredJson(absl::string_view text, int format,
                            absl::FunctionRef<void(nlohmann::json&)> read);

// Gives `object` each of `keys` that it lacks, with the value from `blank`.
// Without `keys`, it gives it all of the keys of `blank`. This is for upgrades.
void AddMissingKeys(nlohmann::json& object, const nlohmann::json& blank,
                    const std::vector<const char*>& keys = {});

// A JSON document whose large objects have been cut out, so that they can be
// parsed one at a time.
struct JsonOutline {
  // The document, with each such object replaced by its index in `members`.
  std::string text;
  // The text of each object. The views point into the original document.
  std::vector<absl::string_view> members;

  // These take the number that replaced an object, and return the object's text
  // or its parsed value. They throw if there is no such object or it cannot be
  // parsed, so call them within the `read` of ReadStoredJson.
  absl::string_view Member(const nlohmann::json& number) const;
  nlohmann::json ParseMember(const nlohmann::json& number) const;
};

// Returns the outline of `document`. Under each of the top-level `keys`, it
// cuts out the value if that is an object, or the objects in it if it is an
// array.
absl::StatusOr<JsonOutline> OutlineOfJson(absl::string_view document,
                                          const std::vector<std::string>& keys);

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_
