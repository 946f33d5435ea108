// Gives access to this folder's Mustache templates, which the build embeds as
// strings, and renders them with JSON data.

#ifndef TENSORSIFT_FUZZ_REPORT_TEMPLATES_H_
#define TENSORSIFT_FUZZ_REPORT_TEMPLATES_H_

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace tensorsift::report {

const char* CampaignTemplate();
const char* GateTemplate();
const char* JunitTemplate();

// Renders the template `text` with `data`. All strings are escaped. Control
// characters and bytes that are not UTF-8, which XML forbids, become U+FFFD.
// Null and the empty string count as false in a section.
std::string Render(const char* text, const nlohmann::json& data);

// Returns the data for table.html.mustache. The first row is the heading.
nlohmann::json TableData(const std::vector<std::vector<std::string>>& rows);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_TEMPLATES_H_
