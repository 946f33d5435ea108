#include <iostream>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

ExitCode CheckCommand(const CheckArguments& arguments) {
  ExitCode exit_code = ExitCode::kClean;
  for (const Path& file : FindCases(arguments.cases, exit_code)) {
    const absl::StatusOr<Case> test_case = LoadCase(file);
    if (!test_case.ok()) {
      exit_code = Worse(exit_code, Fail(test_case.status()));
      continue;
    }
    const Topology topology(test_case->graph);
    const MaybeViolation violation = Validate(topology);
    if (violation) exit_code = Worse(exit_code, ExitCode::kFindings);
    const char* verdict = violation ? "invalid" : "valid";
    const std::string reason = violation
                                   ? violation->ToString()
                                   : absl::StrCat("documented as supported: ",
                                                  Name(IsDocumented(topology)));
    if (!arguments.json) {
      std::cout << Printable(absl::StrCat(file.string(), ": ", verdict, " (",
                                          reason, ")"))
                << "\n";
      continue;
    }
    nlohmann::json line = {
        {"case", file.string()}, {"verdict", verdict}, {"reason", reason}};
    if (violation) {
      line["rule"] = Name(violation->rule);
    } else {
      line["documented"] = Name(IsDocumented(topology));
      line["traits"] = TraitsOf(topology);
    }
    std::cout << JsonLine(line);
  }
  return exit_code;
}

}  // namespace tensorsift
