#ifndef TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_
#define TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_

// JSON that the program writes, and later reads back.

#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

namespace tensorsift {

// Bytes that are not UTF-8, which logs and paths may hold, become U+FFFD.
std::string JsonLine(const nlohmann::json& json);
std::string JsonPage(const nlohmann::json& json);

// Checks the document's "format" and hands it to `read`. A missing key or a
// wrong type that `read` meets becomes an invalid-argument error.
absl::Status ReadStoredJson(
    absl::string_view text, int format,
    absl::FunctionRef<void(const nlohmann::json&)> read);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_STORED_JSON_H_
