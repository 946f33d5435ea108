// Runs a failing case again, to see whether it repeats and on which plans.

#ifndef TENSORSIFT_FUZZ_TRIAGE_SURVEY_H_
#define TENSORSIFT_FUZZ_TRIAGE_SURVEY_H_

#include <optional>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "fuzz/reduce/prober.h"

namespace tensorsift {

// The outcome's failure that is like the earlier one, or its harness error.
absl::StatusOr<std::optional<Failure>> Repeat(const Case& test_case,
                                              const Outcome& outcome,
                                              const Failure& earlier);
absl::StatusOr<std::optional<Failure>> RepeatFresh(Prober& prober,
                                                   const Case& test_case,
                                                   const Failure& earlier);

// Runs more plans than the reducer did, since the signature names those that
// fail.
absl::Status Survey(Prober& prober, PlanChoice::Kind kind, absl::Time deadline,
                    Finding& finding);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_SURVEY_H_
