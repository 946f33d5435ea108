// Prints a known issue as JSON and splices it into an existing file without
// disturbing the user's comments or layout.

#include "fuzz/store/known_issue_writer.h"

#include <algorithm>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "engine/graph/case_text.h"
#include "engine/graph/json_reader.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::store {
namespace {

using Json = nlohmann::ordered_json;

Json WithoutEmpty(const Json& object) {
  Json kept = Json::object();
  for (const auto& [key, value] : object.items()) {
    const bool is_empty =
        value.is_string() ? value.get<std::string>().empty() : value.empty();
    if (!is_empty && value != false) kept[key] = value;
  }
  return kept;
}

Json ToJson(const KnownIssue& issue) {
  Json patterns;
  for (Pattern pattern : issue.patterns) patterns.push_back(Name(pattern));
  Json json = WithoutEmpty({{"id", issue.id},
                            {"title", issue.title},
                            {"target", Name(issue.library)},
                            {"api", issue.api == Api::kLegacy ? "legacy" : ""},
                            {"link", issue.link},
                            {"engines", issue.engines},
                            {"only_jit", issue.only_jit},
                            {"numerical", issue.numerical},
                            {"depends_on_data", issue.depends_on_data},
                            {"patterns", patterns}});
  json["when"] = Json::array();
  for (const Condition& when : issue.when)
    json["when"].push_back(WithoutEmpty(
        {{"families", when.families}, {"has", when.has}, {"all", when.all}}));
  for (const Observation& seen : issue.seen)
    json["seen"].push_back(WithoutEmpty(
        {{std::string(Name(issue.library)), absl::StrJoin(seen.version, ".")},
         {"cudnn_config", seen.jit_only ? "jit" : ""},
         {"frontend", seen.frontend},
         {"gpu", seen.gpu},
         {"verdicts", seen.verdicts},
         {"signature", seen.signature}}));
  return json;
}

// Inserts the entry at the end of the list of issues. A JSON library would drop
// the user's comments and layout, so the entry is tried before each closing
// bracket, from the last, until the text parses to the wanted document.
absl::StatusOr<std::string> WithEntry(const std::string& text,
                                      const Json& entry) {
  const std::string lines = absl::StrReplaceAll(
      "\n" + entry.dump(2, ' ', false, Json::error_handler_t::replace),
      {{"\n", "\n    "}});
  TS_ASSIGN_OR_RETURN(nlohmann::json wanted, ParseJson(text));
  const char* comma = wanted["issues"].empty() ? "" : ",";
  wanted["issues"].push_back(nlohmann::json::parse(lines));
  for (size_t end = text.rfind(']'); end != std::string::npos;
       end = text.rfind(']', end - 1)) {
    const absl::string_view before(text.data(), end);
    // The whitespace before the bracket is kept if a // comment needs its line
    // break.
    for (const absl::string_view start :
         {absl::StripTrailingAsciiWhitespace(before), before}) {
      std::string changed =
          absl::StrCat(start, comma, lines, "\n  ", text.substr(end));
      if (ParseJson(changed).value_or(nlohmann::json()) == wanted)
        return changed;
    }
  }
  return absl::InvalidArgumentError("it has no list of issues");
}

// Returns the file's new text, or nothing if the file already has the issue.
absl::StatusOr<std::optional<std::string>> WithIssue(const std::string& bytes,
                                                     const KnownIssue& issue) {
  TS_ASSIGN_OR_RETURN(std::string text, CheckedUtf8Json(bytes));
  if (absl::StripAsciiWhitespace(text).empty())
    text = "{\n  \"format\": 1,\n  \"issues\": []\n}\n";
  TS_ASSIGN_OR_RETURN(const KnownIssues issues, ParseKnownIssues(text));
  if (std::ranges::count(issues, issue.id, &KnownIssue::id) > 0)
    return std::nullopt;
  TS_ASSIGN_OR_RETURN(text, WithEntry(text, ToJson(issue)));
  TS_RETURN_IF_ERROR(ParseKnownIssues(text).status());
  return text;
}

}  // namespace

absl::StatusOr<bool> AddKnownIssue(const KnownIssue& issue,
                                   const sys::Path& file) {
  const sys::Descriptor lock =
      sys::LockFolder(sys::FollowLinks(file).parent_path());
  std::string bytes;
  if (sys::Exists(file) && !sys::IsStream(file)) {
    TS_ASSIGN_OR_RETURN(bytes, sys::ReadFile(file));
  }
  const absl::StatusOr<std::optional<std::string>> text =
      WithIssue(bytes, issue);
  if (!text.ok())
    return absl::InvalidArgumentError(
        absl::StrCat(file.string(), ": ", text.status().message()));
  if (!text->has_value()) return false;
  TS_RETURN_IF_ERROR(sys::WriteFile(file, **text));
  return true;
}

}  // namespace tensorsift::store
