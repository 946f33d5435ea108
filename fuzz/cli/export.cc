#include <iostream>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/reproducer/reproducer.h"

namespace tensorsift {

namespace {

// The notes of the case's plan, where a GPU can tell them. Otherwise those of
// most plans: the reproducer leaves out any that needs wider bounds.
absl::StatusOr<Numerics> NumericsOf(const Case& test_case,
                                    const EngineArguments& engine) {
  constexpr Numerics kUsual = {.tensor_core = true, .narrows_inputs = true};
  if (test_case.run.plan.empty() || Validate(test_case.graph)) return kUsual;
  TS_ASSIGN_OR_RETURN(const auto worker, OpenWorker(engine));
  if (worker->environment().gpu.empty() ||
      !worker->Plan(test_case.graph, Route::kGraphApi).ok())
    return kUsual;
  const absl::StatusOr<BuiltPlan> built = worker->Build(test_case.run.plan);
  return built.ok() ? built->numerics : kUsual;
}

absl::Status Export(const ExportArguments& arguments) {
  TS_ASSIGN_OR_RETURN(const Case test_case, LoadCase(arguments.file));
  const std::optional<Language> language =
      FromName<Language>(arguments.language);
  if (!language)
    return absl::UnimplementedError("this build has no MLIR engine");
  TS_ASSIGN_OR_RETURN(const Numerics numerics,
                      NumericsOf(test_case, arguments.engine));
  const absl::StatusOr<std::string> program =
      WriteReproducer(test_case, numerics, *language);
  if (!program.ok())
    return absl::InvalidArgumentError(Printable(absl::StrCat(
        arguments.file.string(), ": ", program.status().message())));
  if (!arguments.out.empty()) return WriteFile(arguments.out, *program);
  std::cout << *program;
  return absl::OkStatus();
}

}  // namespace

ExitCode ExportCommand(const ExportArguments& arguments) {
  const absl::Status status = Export(arguments);
  return status.ok() ? ExitCode::kClean : Fail(status);
}

}  // namespace tensorsift
