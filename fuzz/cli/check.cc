#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/mma_instruction.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/campaign/known_issue_files.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

namespace {

nlohmann::json Check(const Case& test_case, const KnownIssues& issues,
                     const Version& cudnn) {
  const Topology topology(test_case.graph);
  if (const MaybeViolation violation = Validate(topology))
    return {{"verdict", "invalid"},
            {"reason", violation->ToString()},
            {"rule", Name(violation->rule)}};

  std::vector<std::string> ids;
  std::vector<std::string> reasons;
  std::vector<std::string> warnings;
  for (const KnownIssue* issue :
       IssuesOf(topology, issues, TargetOf(test_case))) {
    if (!issue->IsLiveOn(issue->target == Target::kCudnn ? cudnn
                                                         : Version{INT_MAX}))
      continue;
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
          {"traits", TraitsOf(topology)}};
}

}  // namespace

ExitCode CheckCommand(const CheckArguments& arguments) {
  const absl::StatusOr<KnownIssues> issues =
      LoadKnownIssues(/*built_in=*/true, arguments.known_issue_files);
  if (!issues.ok()) return Fail(issues.status());
  ExitCode exit_code = ExitCode::kClean;
  for (const Path& file : FindCases(arguments.cases, exit_code)) {
    const absl::StatusOr<Case> test_case = LoadCase(file);
    if (!test_case.ok()) {
      exit_code = Worse(exit_code, Fail(test_case.status()));
      continue;
    }
    nlohmann::json line = Check(*test_case, *issues, arguments.cudnn);
    line["case"] = file.string();
    if (line["verdict"] != "valid")
      exit_code = Worse(exit_code, ExitCode::kFindings);
    if (arguments.json) {
      std::cout << JsonLine(line);
      continue;
    }
    std::cout << Printable(file.string()) << ": "
              << line["verdict"].get<std::string>() << " ("
              << Printable(line["reason"].get<std::string>()) << ")\n";
    for (const std::string warning : line["warnings"])
      std::cout << "  warning: " << Printable(warning) << "\n";
  }
  return exit_code;
}

}  // namespace tensorsift
