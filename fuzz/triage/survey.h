// Runs a failing case again, to see whether the failure repeats and on which
// plans.

#ifndef TENSORSIFT_FUZZ_TRIAGE_SURVEY_H_
#define TENSORSIFT_FUZZ_TRIAGE_SURVEY_H_

#include <optional>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "fuzz/reduce/prober.h"
#include "fuzz/triage/finding.h"

namespace tensorsift::triage {

// Returns the failure in `outcome` that is of the same kind as `earlier`, if
// there is one. A harness error is returned as an error.
absl::StatusOr<std::optional<judge::Failure>> FindRepeatOrError(
    const Case& test_case, const judge::Outcome& outcome,
    const judge::Failure& earlier);
// Runs the case in a fresh worker, and returns its failure if that is of the
// same kind as `earlier`.
absl::StatusOr<std::optional<judge::Failure>> RepeatInFreshWorker(
    reduce::Prober& prober, const Case& test_case,
    const judge::Failure& earlier);

// Runs the finding's case on the plans that `kind` selects, and updates the
// finding's table of plans, failing engines and signature. The reducer runs
// only a few plans, but the signature depends on all the engines that fail.
absl::Status SurveyPlans(reduce::Prober& prober, judge::PlanChoice::Kind kind,
                         absl::Time deadline, Finding& finding);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_SURVEY_H_
