// `tensorsift export`: writes a case as a stand-alone program.

#include <iostream>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/judge/execution.h"
#include "fuzz/judge/judge.h"
#include "fuzz/reproducer/of_failure.h"
#include "fuzz/reproducer/plain.h"
#include "fuzz/reproducer/reproducer.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {

namespace {

// Returns the numerical notes of the case's plan. Without a plan or a GPU to
// build it on, returns the usual notes.
Numerics NumericsOf(const Case& test_case, Executor& worker) {
  if (test_case.run.plan.empty() || FindViolation(test_case.graph) ||
      worker.environment().gpu.empty() ||
      !worker.Plan(test_case.graph, test_case.graph.api).ok())
    return judge::kUsualNumerics;
  const absl::StatusOr<BuiltPlan> built = worker.Build(test_case.run.plan);
  return built.ok() ? built->numerics : judge::kUsualNumerics;
}

// Runs the case to see how it fails. A reproducer needs that, because it lists
// only some of the elements and checks only for the failure at hand.
absl::StatusOr<judge::Failure> FindFailureToExport(const Case& test_case,
                                                   Executor& worker) {
  const bool has_gpu = !worker.environment().gpu.empty();
  if (reproducer::NeedsLargeReproducer(test_case.graph))
    std::cerr << (has_gpu
                      ? "Running this large case to find its wrong elements.\n"
                      : "There is no GPU here to find this large case's wrong "
                        "elements.\n");
  const judge::Outcome outcome =
      judge::Judge(worker, test_case,
                   {.plans = {has_gpu ? judge::PlanChoice::Kind::kAll
                                      : judge::PlanChoice::Kind::kNone},
                    .retry_faults_on_plain_buffers = false,
                    .stop_at_first_finding = true});
  if (outcome.verdict == Verdict::kHarnessError && has_gpu)
    return absl::InternalError(outcome.reason);
  std::vector<judge::Failure> failures = judge::FailuresOf(test_case, outcome);
  if (!failures.empty()) return std::move(failures.front());
  if (has_gpu)
    std::cerr << "It does not fail here: its verdict is "
              << Name(outcome.verdict) << ".\n";
  return judge::Failure{.failing = test_case,
                        .numerics = NumericsOf(test_case, worker)};
}

// Whether the user's mlir-opt spells the shape of an mma as an array.
absl::StatusOr<bool> ShapeIsArray(worker::WorkerOptions options) {
  if (options.mlir_opt.empty()) return false;
  options.library = Library::kMlir;
  TS_ASSIGN_OR_RETURN(const auto worker, worker::WorkerClient::Open(options));
  return worker->environment().mlir_shape_is_array;
}

// Returns the reason why the case in this file cannot be exported.
absl::Status CannotExport(const sys::Path& file, const absl::Status& reason) {
  return absl::InvalidArgumentError(
      sys::Printable(absl::StrCat(file.string(), ": ", reason.message())));
}

}  // namespace

absl::Status ExportCommand(const ExportArguments& arguments,
                           Account& /*account*/) {
  TS_ASSIGN_OR_RETURN(Case test_case, LoadCase(arguments.file));
  if (!test_case.data.values_file.empty() && !arguments.with_values)
    std::cerr << "The program has generated data in place of your values, so "
                 "it may not fail. reduce looks for generated data that does, "
                 "and --with-values puts yours in.\n";
  TS_RETURN_IF_ERROR(DetachValuesFile(arguments.with_values, test_case));
  absl::StatusOr<std::string> program;
  if (const std::optional<cudnn::Language> language =
          FromName<cudnn::Language>(arguments.language)) {
    if (const absl::Status bound =
            reproducer::CheckLanguage(test_case, *language);
        !bound.ok())
      return CannotExport(arguments.file, bound);
    judge::Failure failure = {.failing = test_case,
                              .numerics = judge::kUsualNumerics};
    Environment environment;
    std::optional<std::string> plain;
    if (test_case.run.before.empty() &&
        LibraryOf(test_case) == Library::kCudnn) {
      const auto worker = setup::OpenWorker(arguments, /*libraries=*/{});
      if (worker.ok()) {
        environment = (*worker)->environment();
        TS_ASSIGN_OR_RETURN(failure, FindFailureToExport(test_case, **worker));
        if (*language == cudnn::Language::kPython)
          plain = reproducer::WritePlainReproducer(
              failure, environment, [&](const Case& candidate) {
                return judge::Judge(**worker, candidate, {});
              });
      } else if (reproducer::NeedsLargeReproducer(test_case.graph) ||
                 (!test_case.run.plan.empty() &&
                  !FindViolation(test_case.graph))) {
        // Only these cases need a worker. Any other can be exported without its
        // wrong elements and its plan's notes.
        return worker.status();
      }
    }
    std::string checks;
    program = plain ? *plain
                    : reproducer::ReproducerOf(failure, environment, *language,
                                               &checks);
    if (!checks.empty())
      std::cerr << "The program makes its own data.\n" << checks << "\n";
  } else if (arguments.language == "torch") {
    program = reproducer::WriteTorchReproducer(test_case);
    if (program.ok() && !reproducer::TorchUsesCudnnFor(test_case.graph))
      std::cerr << "PyTorch has kernels of its own for these ops, so the "
                   "program does not reach cuDNN.\n";
  } else {
    TS_ASSIGN_OR_RETURN(const bool shape_is_array,
                        ShapeIsArray(arguments.worker));
    program = reproducer::WriteMlirReproducer(test_case, shape_is_array);
  }
  if (!program.ok()) return CannotExport(arguments.file, program.status());
  if (!arguments.out.empty()) return sys::WriteFile(arguments.out, *program);
  std::cout << *program;
  return absl::OkStatus();
}

}  // namespace tensorsift::cli
