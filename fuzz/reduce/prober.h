// Runs the many trial cases that reduction and triage need.

#ifndef TENSORSIFT_FUZZ_REDUCE_PROBER_H_
#define TENSORSIFT_FUZZ_REDUCE_PROBER_H_

#include <memory>
#include <string>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "fuzz/judge/judge.h"
#include "fuzz/reduce/detector.h"
#include "fuzz/worker/client.h"

namespace tensorsift::reduce {

// Runs cases under one detector, and starts worker processes as they are
// needed.
class Prober {
 public:
  // `guard` holds the known issues whose plans are not to be run, and may be
  // null.
  Prober(worker::WorkerOptions worker, const KnownIssues* guard,
         Detector detector);

  Detector detector() const { return detector_; }

  // Runs the case and returns its outcome. It stops at the first plan that
  // fails, unless the kind of `plans` is kAll or kSurvey.
  judge::Outcome Run(const Case& test_case, const judge::PlanChoice& plans,
                     absl::Time deadline = absl::InfiniteFuture());
  // Like Run, but in a process that has run nothing else.
  judge::Outcome RunFresh(const Case& test_case,
                          const judge::PlanChoice& plans);
  // Calls RunFresh for a case with `run.before`, whose result depends on what
  // its process has run, and Run for any other case.
  judge::Outcome RunFreshIfNeeded(const Case& test_case,
                                  const judge::PlanChoice& plans,
                                  absl::Time deadline = absl::InfiniteFuture());

 private:
  judge::Outcome RunUnderHostSanitizers(const Case& test_case) const;

  worker::WorkerOptions options_;
  const KnownIssues* guard_;
  Detector detector_;
  std::unique_ptr<worker::WorkerClient> worker_;
};

// Returns an internal error if the outcome is a harness error, and OK for any
// verdict on the library.
absl::Status HarnessStatusOf(const judge::Outcome& outcome);

// Returns the outcome of a case on which the fuzz_frontend process died, judged
// from its output. That is a crash or a hang, or a harness error if
// tensorsift's own code or a lack of memory ended the process.
judge::Outcome JudgeFrontendDeath(const Case& test_case, const sys::Exit& exit,
                                  const std::string& output);

}  // namespace tensorsift::reduce

#endif  // TENSORSIFT_FUZZ_REDUCE_PROBER_H_
