#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/mma_instruction.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/campaign/known_issue_files.h"
#include "fuzz/cli/advice.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

namespace {

nlohmann::json Check(const Case& test_case, const KnownIssues& issues,
                     const Platform& platform) {
  const Topology topology(test_case.graph);
  if (const MaybeViolation violation = Validate(topology))
    return {{"verdict", "invalid"},
            {"reason", violation->ToString()},
            {"rule", Name(violation->rule)}};

  std::vector<std::string> ids;
  std::vector<std::string> reasons;
  std::vector<std::string> warnings;
  nlohmann::json hits = nlohmann::json::array();
  for (const KnownIssue* issue :
       IssuesOf(topology, issues, TargetOf(test_case))) {
    // Unless a version is named, what is fixed anywhere is fixed.
    if (!issue->IsLiveOn(issue->target == Target::kCudnn && platform.cudnn
                             ? *platform.cudnn
                             : Version{INT_MAX}))
      continue;
    const Advice advice = Advise(*issue, topology, platform);
    hits.push_back({{"id", issue->id},
                    {"title", issue->title},
                    {"depends_on_data", issue->depends_on_data},
                    {"reach", advice.reach},
                    {"because", advice.because},
                    {"evidence", advice.evidence},
                    {"remedy", advice.remedy},
                    {"link", issue->link}});
    const std::string text = absl::StrCat(
        issue->ToString(),
        issue->engines.empty()
            ? ""
            : absl::StrCat(" (only on ", absl::StrJoin(issue->engines, ", "),
                           ", where offered)"));
    (issue->depends_on_data ? warnings : reasons).push_back(text);
    if (!issue->depends_on_data) ids.push_back(issue->id);
  }
  const absl::string_view documented = Name(
      TargetOf(test_case) == Target::kMlir && CanWriteInstructions(topology)
          ? Documented::kYes
          : IsDocumented(topology));
  return {{"verdict", ids.empty() ? "valid" : "known_issue"},
          {"reason", ids.empty()
                         ? absl::StrCat("documented as supported: ", documented)
                         : absl::StrJoin(reasons, "; ")},
          {"known_issues", ids},
          {"warnings", warnings},
          {"documented", documented},
          {"traits", TraitsOf(topology)},
          {"issues", hits}};
}

void Print(const nlohmann::json& line) {
  const auto text = [](const nlohmann::json& value) {
    return Printable(value.get<std::string>());
  };
  const bool valid = line["verdict"] == "valid";
  std::cout << text(line["case"]) << ": "
            << Paint(text(line["verdict"]), valid ? Tone::kGood : Tone::kBad)
            << " ("
            << (line["verdict"] == "known_issue"
                    ? "documented as supported: " + text(line["documented"])
                    : text(line["reason"]))
            << (valid && line["issues"].empty() ? "; no known issue hits it)\n"
                                                : ")\n");
  for (const nlohmann::json& issue :
       line.value("issues", nlohmann::json::array())) {
    std::cout << "  "
              << (issue["depends_on_data"]
                      ? Paint("warning", Tone::kDoubtful) + ": "
                      : "")
              << "known issue " << text(issue["id"]) << ": "
              << text(issue["title"])
              << "\n    This graph: " << text(issue["because"])
              << "\n    Fails on:   " << text(issue["reach"])
              << "\n    Seen:       " << text(issue["evidence"])
              << "\n    To avoid:   " << text(issue["remedy"]) << "\n";
  }
}

}  // namespace

ExitCode CheckCommand(const CheckArguments& arguments) {
  const absl::StatusOr<KnownIssues> issues =
      LoadKnownIssues(/*built_in=*/true, arguments.known_issue_files);
  if (!issues.ok()) return Fail(issues.status());
  const std::vector<std::string> untried = Untried(*issues, arguments.platform);
  ExitCode exit_code = ExitCode::kClean;
  for (const Path& file : FindCases(arguments.cases, exit_code)) {
    const absl::StatusOr<Case> test_case = LoadCase(file);
    if (!test_case.ok()) {
      exit_code = Worse(exit_code, Fail(test_case.status()));
      continue;
    }
    nlohmann::json line = Check(*test_case, *issues, arguments.platform);
    line["case"] = file.string();
    line["untried"] = untried;
    if (line["verdict"] != "valid")
      exit_code = Worse(exit_code, ExitCode::kFindings);
    if (arguments.json) {
      std::cout << JsonLine(line);
    } else {
      Print(line);
    }
  }
  for (const std::string& sentence : untried) {
    if (!arguments.json)
      std::cout << Paint(Printable(sentence), Tone::kDoubtful) << "\n";
  }
  return exit_code;
}

}  // namespace tensorsift
