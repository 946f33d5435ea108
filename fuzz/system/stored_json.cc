#include "fuzz/system/stored_json.h"

#include <absl/strings/str_cat.h>

namespace tensorsift {

std::string JsonLine(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

std::string JsonPage(const nlohmann::json& json) {
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

absl::Status ReadStoredJson(
    absl::string_view text, int format,
    absl::FunctionRef<void(const nlohmann::json&)> read) {
  try {
    const auto json = nlohmann::json::parse(text.begin(), text.end());
    if (const int found = json.at("format"); found != format) {
      return absl::InvalidArgumentError(
          absl::StrCat("this release reads format ", format, ", not ", found));
    }
    read(json);
    return absl::OkStatus();
  } catch (const nlohmann::json::exception& exception) {
    const absl::string_view cause = exception.what();
    return absl::InvalidArgumentError(cause.substr(cause.find("] ") + 2));
  }
}

}  // namespace tensorsift
