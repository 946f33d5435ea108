// Converts JSON to the Mustache library's data, and renders a template with the
// shared partials.

#include "fuzz/report/templates.h"

#include <re2/re2.h>

#include <kainjow/mustache.hpp>

#include "fuzz/system/stored_json.h"

namespace tensorsift::report {

const char* HeadTemplate();
const char* TableTemplate();

namespace {

namespace mustache = kainjow::mustache;

// NOLINTNEXTLINE(misc-no-recursion): the depth is that of the template.
mustache::data DataOf(const nlohmann::json& json) {
  static const auto* const kForbidden =
      new RE2(R"([\x00-\x08\x0b-\x1f\x7f\x{fffe}\x{ffff}])");
  if (json.is_structured()) {
    mustache::data data(json.is_array() ? mustache::data::type::list
                                        : mustache::data::type::object);
    for (const auto& item : json.items()) {
      if (json.is_array()) data.push_back(DataOf(item.value()));
      if (json.is_object()) data.set(item.key(), DataOf(item.value()));
    }
    return data;
  }
  if (json.is_number()) return json.dump();
  if (!json.is_string() || json.get_ref<const std::string&>().empty())
    return json == true;
  std::string text = json;
  RE2::GlobalReplace(&text, *kForbidden, "\ufffd");
  return text;
}

}  // namespace

std::string Render(const char* text, const nlohmann::json& data) {
  // The round trip through JSON text replaces bytes that are not UTF-8.
  mustache::data root = DataOf(nlohmann::json::parse(sys::JsonLine(data)));
  root.set("head", mustache::partial(HeadTemplate));
  root.set("table", mustache::partial(TableTemplate));
  return mustache::mustache(text).render(root);
}

nlohmann::json TableData(const std::vector<std::vector<std::string>>& rows) {
  nlohmann::json table = {{"heading", rows.front()},
                          {"rows", nlohmann::json::array()}};
  for (size_t i = 1; i < rows.size(); ++i)
    table["rows"].push_back({{"cells", rows[i]}});
  return table;
}

}  // namespace tensorsift::report
