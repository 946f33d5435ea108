#include "fuzz/store/known_issue_writer.h"

#include <algorithm>
#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "engine/graph/status_macros.h"

namespace tensorsift {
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
  const bool is_cudnn = issue.target == Target::kCudnn;
  Json json = WithoutEmpty({{"id", issue.id},
                            {"title", issue.title},
                            {"target", is_cudnn ? "" : Name(issue.target)},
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
    json["seen"].push_back(
        WithoutEmpty({{std::string(Name(issue.target)),
                       absl::StrJoin(is_cudnn ? seen.cudnn : seen.mlir, ".")},
                      {"cudnn_config", seen.jit_only ? "jit" : ""},
                      {"frontend", seen.frontend},
                      {"gpu", seen.gpu},
                      {"verdicts", seen.verdicts},
                      {"signature", seen.signature}}));
  return json;
}

}  // namespace

absl::Status AddKnownIssue(const KnownIssue& issue, const Path& file) {
  const auto check = [&](const std::string& text) {
    const absl::Status read = ParseKnownIssues(text).status();
    return read.ok() ? read
                     : absl::InvalidArgumentError(
                           absl::StrCat(file.string(), ": ", read.message()));
  };
  std::string text;
  if (std::error_code ignored;
      std::filesystem::is_regular_file(file, ignored)) {
    TS_ASSIGN_OR_RETURN(text, ReadFile(file));
  }
  if (text.empty()) text = R"({"format": 1, "issues": []})";
  TS_RETURN_IF_ERROR(check(text));
  Json document = Json::parse(text);
  Json& issues = document["issues"];
  const auto same =
      std::find_if(issues.begin(), issues.end(),
                   [&](const Json& other) { return other["id"] == issue.id; });
  (same == issues.end() ? issues.emplace_back() : *same) = ToJson(issue);
  text = document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  TS_RETURN_IF_ERROR(check(text));
  return WriteFile(file, text);
}

}  // namespace tensorsift
