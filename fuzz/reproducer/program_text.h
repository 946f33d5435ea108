// Renders the Mustache templates of reproducers.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_PROGRAM_TEXT_H_
#define TENSORSIFT_FUZZ_REPRODUCER_PROGRAM_TEXT_H_

#include <string>

#include <nlohmann/json.hpp>

namespace tensorsift::reproducer {

// An object with a template's variables and sections. A section is left out if
// its value is absent, false, an empty string or an empty list.
using TemplateData = nlohmann::json;

// Renders the template `name`.mustache of this folder. Strings are inserted as
// they are, and are never read as template text. So a user's text is safe once
// it has been through Quoted.
std::string RenderProgram(const std::string& name, const TemplateData& data);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_PROGRAM_TEXT_H_
