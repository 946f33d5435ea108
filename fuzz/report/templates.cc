// Renders the template of a page or an XML report with the shared partials.

#include "fuzz/report/templates.h"

#include <re2/re2.h>

#include <kainjow/mustache.hpp>

#include "fuzz/system/mustache_data.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift::report {

const char* HeadTemplate();
const char* TableTemplate();
const char* ChartTemplate();
const char* ControlsTemplate();
const char* ScriptTemplate();

namespace {

namespace mustache = kainjow::mustache;

// Replaces the characters that XML and HTML do not allow in a document.
std::string WithoutForbiddenCharacters(std::string text) {
  static const auto* const kForbidden =
      new RE2(R"([\x00-\x08\x0b-\x1f\x7f\x{fffe}\x{ffff}])");
  RE2::GlobalReplace(&text, *kForbidden, "\ufffd");
  return text;
}

}  // namespace

std::string Render(const char* text, const nlohmann::json& data) {
  // The round trip through JSON text replaces bytes that are not UTF-8.
  mustache::data root = sys::ToMustacheData(
      nlohmann::json::parse(sys::JsonLine(data)), WithoutForbiddenCharacters);
  root.set("head", mustache::partial(HeadTemplate));
  root.set("table", mustache::partial(TableTemplate));
  root.set("chart", mustache::partial(ChartTemplate));
  root.set("controls", mustache::partial(ControlsTemplate));
  root.set("script", mustache::partial(ScriptTemplate));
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
