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
  TS_ASSIGN_OR_RETURN(const auto worker,
                      OpenWorker(engine, /*with_mlir=*/false));
  if (worker->environment().gpu.empty() ||
      !worker->Plan(test_case.graph, Route::kGraphApi).ok())
    return kUsual;
  const absl::StatusOr<BuiltPlan> built = worker->Build(test_case.run.plan);
  return built.ok() ? built->numerics : kUsual;
}

absl::StatusOr<bool> ShapeIsArray(WorkerOptions options) {
  if (options.mlir_opt.empty()) return false;
  options.target = Target::kMlir;
  TS_ASSIGN_OR_RETURN(const auto worker, WorkerClient::Open(options));
  return worker->environment().mlir_shape_is_array;
}

absl::Status Export(const ExportArguments& arguments) {
  TS_ASSIGN_OR_RETURN(const Case test_case, LoadCase(arguments.file));
  absl::StatusOr<std::string> program;
  if (const std::optional<Language> language =
          FromName<Language>(arguments.language)) {
    TS_ASSIGN_OR_RETURN(const Numerics numerics,
                        NumericsOf(test_case, arguments.engine));
    program = WriteReproducer(test_case, numerics, *language);
  } else {
    TS_ASSIGN_OR_RETURN(const bool shape_is_array,
                        ShapeIsArray(arguments.engine.worker));
    program = WriteMlirReproducer(test_case, shape_is_array);
  }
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
