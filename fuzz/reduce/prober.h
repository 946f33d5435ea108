#ifndef TENSORSIFT_FUZZ_REDUCE_PROBER_H_
#define TENSORSIFT_FUZZ_REDUCE_PROBER_H_

#include <memory>

#include "fuzz/judge/judge.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

// Runs cases under one detector, starting processes as they are needed.
class Prober {
 public:
  // `guard` is as in JudgeOptions.
  Prober(WorkerOptions worker, const KnownIssues* guard, Detector detector);

  Detector detector() const { return detector_; }

  // Stops at the first plan that fails, unless `plans` asks for all or a
  // survey.
  Outcome Run(const Case& test_case, const PlanChoice& plans,
              absl::Time deadline = absl::InfiniteFuture());
  // The same, in a process that has run nothing else.
  Outcome RunFresh(const Case& test_case, const PlanChoice& plans);

 private:
  Outcome RunUnderHostSanitizers(const Case& test_case) const;

  WorkerOptions options_;
  const KnownIssues* guard_;
  Detector detector_;
  std::unique_ptr<WorkerClient> worker_;
};

// The finding that the output of a dead fuzz_frontend amounts to, or a harness
// error when our own code or a lack of memory ended it.
Outcome JudgeFrontendDeath(const Case& test_case, const Exit& exit,
                           const std::string& output);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REDUCE_PROBER_H_
