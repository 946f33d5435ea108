// Translates a failure's diagnosis into a symptom, and calls the writers of
// reproducers for its library.

#include "fuzz/reproducer/of_failure.h"

namespace tensorsift::reproducer {

absl::StatusOr<std::string> ReproducerOf(const judge::Failure& failure,
                                         const Environment& environment,
                                         cudnn::Language language,
                                         std::string* checks) {
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  return WriteReproducer(
      failure.failing, failure.numerics, language,
      {.tensor = diagnosis.wrong.tensor,
       .wrong = diagnosis.wrong.first,
       .differs_between_runs = diagnosis.verdict == Verdict::kNondeterministic,
       .hangs = diagnosis.verdict == Verdict::kHang,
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
      {"repro.cc", ReproducerOf(failure, environment, cudnn::Language::kCpp)},
      {"repro.py",
       ReproducerOf(failure, environment, cudnn::Language::kPython)}};
  if (const auto torch = WriteTorchReproducer(failing);
      torch.ok() && TorchUsesCudnnFor(failing.graph))
    programs["repro_torch.py"] = torch;
  return programs;
}

}  // namespace tensorsift::reproducer
