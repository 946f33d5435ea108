// Tells whether a finding is a regression, by running its case on an earlier
// release of the library.

#ifndef TENSORSIFT_FUZZ_TRIAGE_REGRESSION_H_
#define TENSORSIFT_FUZZ_TRIAGE_REGRESSION_H_

#include <absl/status/status.h>

#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift::triage {

// Runs the finding's case in a worker with the options `baseline`, and sets
// `finding.on_baseline`. Engines' numbers mean nothing across releases, so the
// default plan is compared with the default plan, and any other with all plans.
//
// Reduction may lead to a graph that the baseline declines. Then an earlier
// form of the case decides: the one that was run before, or `original` if it is
// not null.
absl::Status RunOnBaseline(const worker::WorkerOptions& baseline,
                           const judge::Failure* original, Finding& finding);

// Returns whether the baseline was right where the finding's library fails.
bool IsRegression(const Finding& finding);

// Returns a phrase such as "a regression: cuDNN 9.19.0 gets it right", or "" if
// the case has not run on a baseline.
std::string DescribeRegression(const Finding& finding);

// Returns a sentence on the latest earlier release that is known to get the
// finding's case right.
std::string DescribeLastWorkingRelease(const Finding& finding);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_REGRESSION_H_
