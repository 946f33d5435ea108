// Converts JSON to the data that a Mustache template is rendered with.

#ifndef TENSORSIFT_FUZZ_SYSTEM_MUSTACHE_DATA_H_
#define TENSORSIFT_FUZZ_SYSTEM_MUSTACHE_DATA_H_

#include <string>

#include <absl/functional/function_ref.h>
#include <kainjow/mustache.hpp>
#include <nlohmann/json.hpp>

namespace tensorsift::sys {

// Numbers become text. Null and the empty string become false, so that a
// section on them is left out. Every other string is passed through `filter`.
inline kainjow::mustache::data ToMustacheData(
    const nlohmann::json& json,
    absl::FunctionRef<std::string(std::string)> filter) {
  using Data = kainjow::mustache::data;
  if (json.is_number()) return json.dump();
  if (json.is_string() && !json.get_ref<const std::string&>().empty())
    return filter(json.get<std::string>());
  if (!json.is_structured()) return json == true;
  Data data(json.is_array() ? Data::type::list : Data::type::object);
  for (const auto& item : json.items()) {
    const Data value = ToMustacheData(item.value(), filter);
    if (json.is_array()) data.push_back(value);
    if (json.is_object()) data.set(item.key(), value);
  }
  return data;
}

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_MUSTACHE_DATA_H_
