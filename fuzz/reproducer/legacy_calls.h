// Chooses the plans that the C++ reproducer of a legacy case holds, and prints
// their calls.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_LEGACY_CALLS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_LEGACY_CALLS_H_

#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "engine/graph/plan.h"
#include "fuzz/reproducer/program_text.h"

namespace tensorsift::reproducer {

// Returns the data for legacy_program.cc.mustache. The program has the plan
// that the case names. Otherwise it has the first plan of each algorithm but
// FFT and Winograd, or for an invalid graph the plans that the judge tries.
absl::StatusOr<TemplateData> DescribeLegacyCalls(const Case& test_case);

// Returns numerics whose bounds all of that program's plans must meet.
Numerics LegacyNumerics(const Case& test_case);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_LEGACY_CALLS_H_
