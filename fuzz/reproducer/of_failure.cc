// Translates a failure's diagnosis into a symptom, and calls the writers of
// reproducers for its library.

#include "fuzz/reproducer/of_failure.h"

#include "engine/graph/edits.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/reproducer/legacy_calls.h"

namespace tensorsift::reproducer {

namespace {

// Returns the case that the program runs. A hidden dropout mask leaves bounds
// that show almost no error, so the dropout stays only if the case failed with
// it.
Case CaseToRun(const judge::Failure& failure) {
  Case test_case = failure.failing;
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  if (FindViolation(test_case.graph) ||
      !HidesDropoutMask(Topology(test_case.graph)) ||
      (IsFinding(diagnosis.verdict) &&
       diagnosis.detail != Detail::kWithoutDropout))
    return test_case;
  for (Op& op : test_case.graph.ops) EraseAttribute(op, "dropout");
  return test_case;
}

}  // namespace

absl::StatusOr<std::string> ReproducerOf(const judge::Failure& failure,
                                         const Environment& environment,
                                         cudnn::Language language,
                                         std::string* checks) {
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  const Case test_case = CaseToRun(failure);
  return WriteReproducer(
      test_case,
      test_case.graph.api == Api::kLegacy ? LegacyNumerics(test_case)
                                          : failure.numerics,
      language,
      {.tensor = diagnosis.wrong.tensor,
       .wrong = diagnosis.wrong.first,
       .differs_between_runs = diagnosis.verdict == Verdict::kNondeterministic,
       .hangs = diagnosis.verdict == Verdict::kHang,
       .shows_without_values = IsFinding(diagnosis.verdict) &&
                               diagnosis.verdict != Verdict::kMismatch,
       // Without libstdc++'s assertions, a read just past a vector's end finds
       // other heap memory and does not crash.
       .needs_assertions = diagnosis.detail == Detail::kVectorAssertion,
       .needs_address_sanitizer = diagnosis.detail == Detail::kAddressSanitizer,
       .may_be_the_stream = !IsFinding(diagnosis.verdict) ||
                            diagnosis.detail == Detail::kOnlyOnSideStream,
       .frontend = ParseVersion(environment.frontend),
       .jit_only = environment.is_jit_only()},
      checks);
}

std::map<std::string, absl::StatusOr<std::string>> ReproducersOf(
    const judge::Failure& failure, const Environment& environment) {
  const Case& failing = failure.failing;
  if (failure.diagnosis.library == Library::kMlir)
    return {{"repro.mlir",
             WriteMlirReproducer(failing, environment.mlir_shape_is_array)}};
  std::map<std::string, absl::StatusOr<std::string>> programs = {
      {"repro.cc", ReproducerOf(failure, environment, cudnn::Language::kCpp)}};
  if (failing.graph.api != Api::kLegacy)
    programs["repro.py"] =
        ReproducerOf(failure, environment, cudnn::Language::kPython);
  if (const auto torch = WriteTorchReproducer(failing);
      torch.ok() && TorchUsesCudnnFor(failing.graph))
    programs["repro_torch.py"] = torch;
  return programs;
}

}  // namespace tensorsift::reproducer
