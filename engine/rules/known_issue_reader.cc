// Parses a file of known issues, checks every name in it, and upgrades entries
// that earlier releases wrote.

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/json_reader.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/rules/known_issue.h"

namespace tensorsift {

namespace {

constexpr int kKnownIssuesFormat = 1;

std::string ReadOptionalString(const JsonCursor& json, const std::string& key) {
  const auto value = json.Optional(key);
  return value ? value->AsString() : "";
}

// Reads an optional list of names, and fails on one that `is_known` rejects. A
// misspelt name would otherwise make a rule that never applies.
template <typename IsKnown>
std::vector<std::string> ReadCheckedNames(const JsonCursor& json,
                                          const std::string& key,
                                          const char* what, IsKnown is_known) {
  std::vector<std::string> names;
  const auto list = json.Optional(key);
  if (!list) return names;
  for (const JsonCursor& item : list->AsList()) {
    names.push_back(item.AsString());
    if (!is_known(names.back()))
      item.Fail(absl::StrCat("'", names.back(), "' is not ", what));
  }
  return names;
}

bool IsFamilyName(const std::string& name) {
  return FromName<Family>(name).has_value();
}

bool IsFamilyCombination(const std::string& text) {
  const std::vector<std::string> names = absl::StrSplit(text, '+');
  return std::ranges::is_sorted(names) &&
         std::ranges::all_of(names, IsFamilyName);
}

std::vector<std::string> ReadTraits(const JsonCursor& json,
                                    const std::string& key) {
  std::vector<std::string> names =
      ReadCheckedNames(json, key, "a trait", IsTrait);
  for (std::string& name : names) name = TraitNamed(name).name;
  return names;
}

Version ReadVersion(const JsonCursor& json) {
  const std::optional<Version> version = ParseVersion(json.AsString());
  if (!version) json.Fail("expected a version such as \"9.19.0\"");
  return version.value_or(Version());
}

Condition ReadCondition(const JsonCursor& json) {
  json.AllowKeys({"families", "all", "any", "none", "has"});
  Condition condition{
      .families = ReadCheckedNames(
          json, "families", "op families in alphabetical order, joined by '+'",
          IsFamilyCombination),
      .all = ReadTraits(json, "all"),
      .any = ReadTraits(json, "any"),
      .none = ReadTraits(json, "none"),
      .has = ReadCheckedNames(json, "has", "an op family", IsFamilyName)};
  if (condition.families.empty() && condition.has.empty() &&
      condition.all.empty() && condition.any.empty() && condition.none.empty())
    json.Fail(
        "this condition names no family and no trait, so it would fit every "
        "graph");
  return condition;
}

bool IsJitOnly(const JsonCursor& json) {
  const auto config = json.Optional("cudnn_config");
  return config && config->AsChoice("cudnn_config", {"full", "jit"}) == "jit";
}

Observation ReadObservation(const JsonCursor& json, Library library) {
  const std::string version_key(Name(library));
  json.AllowKeys({version_key, "gpu", "verdicts", "signature", "frontend",
                  "cudnn_config", "engines"});
  json.Required("verdicts");
  return {
      .version = ReadVersion(json.Required(version_key)),
      .gpu = ReadOptionalString(json, "gpu"),
      .verdicts = ReadCheckedNames(
          json, "verdicts", "a finding's verdict",
          [](const std::string& name) {
            return IsFinding(FromName<Verdict>(name).value_or(Verdict::kPass));
          }),
      .signature = json.Required("signature").AsString(),
      .frontend = ReadOptionalString(json, "frontend"),
      .cause = Signature::Parse(ReadOptionalString(json, "signature")),
      .jit_only = IsJitOnly(json),
      .engines = ReadCheckedNames(json, "engines", "an engine such as eng71",
                                  IsEngineName)};
}

Observation ReadNotSeenEntry(const JsonCursor& json) {
  json.AllowKeys({"cudnn", "frontend", "gpu", "verdict", "cudnn_config"});
  return {.version = ReadVersion(json.Required("cudnn")),
          .gpu = ReadOptionalString(json, "gpu"),
          .verdicts = {json.Required("verdict").AsChoice(
              "verdict", {"pass", "planned", "unsupported", "refused",
                          "inconclusive", "engine_absent"})},
          .frontend = ReadOptionalString(json, "frontend"),
          .jit_only = IsJitOnly(json)};
}

KnownIssue ReadIssue(const JsonCursor& json) {
  json.AllowKeys({"id",
                  "title",
                  "when",
                  "engines",
                  "depends_on_data",
                  "fixed_in",
                  "seen",
                  "reported",
                  "link",
                  "failing_case",
                  "passing_case",
                  "advice",
                  "target",
                  "not_seen",
                  "patterns",
                  "same_root_as",
                  "numerical",
                  "jit_engines",
                  "only_jit",
                  "api"});
  KnownIssue issue{
      .id = json.Required("id").AsString(),
      .title = json.Required("title").AsString(),
      .engines = ReadCheckedNames(json, "engines", "an engine such as eng71",
                                  IsEngineName),
      .reported = ReadOptionalString(json, "reported"),
      .link = ReadOptionalString(json, "link"),
      .failing_case = ReadOptionalString(json, "failing_case"),
      .passing_case = ReadOptionalString(json, "passing_case"),
      .advice = ReadOptionalString(json, "advice")};
  json.ReadEnumIfAny<Library>("target", issue.library);
  if (const auto api = json.Optional("api");
      api && api->AsChoice("api", {"graph", "legacy"}) == "legacy") {
    if (issue.library != Library::kCudnn)
      api->Fail("only cuDNN has legacy calls");
    issue.api = Api::kLegacy;
  }
  issue.when = json.Required("when").AsListOf(ReadCondition);
  json.ReadIfAny("depends_on_data", issue.depends_on_data, &JsonCursor::AsBool);
  if (const auto patterns = json.Optional("patterns")) {
    if (!issue.depends_on_data)
      patterns->Fail("only an issue with \"depends_on_data\" has patterns");
    issue.patterns = patterns->AsEnums<Pattern>("pattern");
  }
  issue.jit_engines = ReadCheckedNames(json, "jit_engines",
                                       "an engine such as eng7", IsEngineName);
  json.ReadIfAny("only_jit", issue.only_jit, &JsonCursor::AsBool);
  issue.same_root_as = ReadOptionalString(json, "same_root_as");
  json.ReadIfAny("numerical", issue.numerical, &JsonCursor::AsBool);
  json.ReadIfAny("fixed_in", issue.fixed_in, ReadVersion);
  if (const auto seen = json.Optional("seen")) {
    for (const JsonCursor& observation : seen->AsList())
      issue.seen.push_back(ReadObservation(observation, issue.library));
  }
  if (const auto not_seen = json.Optional("not_seen"))
    issue.not_seen = not_seen->AsListOf(ReadNotSeenEntry);
  return issue;
}

// Fills in what files from earlier releases leave out, so that no other code
// has to know their forms. Those releases used only cudnn-frontend 1.23.0, and
// did not record it in an observation.
void UpgradeOlderIssue(KnownIssue& issue) {
  for (auto* observations : {&issue.seen, &issue.not_seen}) {
    for (Observation& observation : *observations) {
      if (observation.frontend.empty()) observation.frontend = "1.23.0";
    }
  }
}

}  // namespace

absl::StatusOr<KnownIssues> ParseKnownIssues(absl::string_view text) {
  TS_ASSIGN_OR_RETURN(const nlohmann::json document, ParseJson(text));
  absl::Status status;
  const JsonCursor json(document, status);
  json.RequireFormat(kKnownIssuesFormat);
  json.AllowKeys({"format", "issues"});
  KnownIssues issues;
  std::set<std::string> ids;
  for (const JsonCursor& issue : json.Required("issues").AsList()) {
    issues.push_back(ReadIssue(issue));
    UpgradeOlderIssue(issues.back());
    if (!ids.insert(issues.back().id).second)
      issue.Fail(absl::StrCat("the id '", issues.back().id, "' is used twice"));
  }
  TS_RETURN_IF_ERROR(status);
  return issues;
}

}  // namespace tensorsift
