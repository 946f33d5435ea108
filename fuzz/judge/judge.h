// The judge, which takes one case through a library and gives it a verdict.

#ifndef TENSORSIFT_FUZZ_JUDGE_JUDGE_H_
#define TENSORSIFT_FUZZ_JUDGE_JUDGE_H_

#include <functional>

#include <absl/time/time.h>

#include "engine/graph/case.h"
#include "engine/graph/executor.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_choice.h"

namespace tensorsift::judge {

struct JudgeOptions {
  PlanChoice plans;
  // The known issues for the guard. When null, every graph reaches the library.
  const KnownIssues* guard = nullptr;
  // Runs a plan that was compiled at run time on further data patterns. In a
  // sample of plans, each precompiled plan also gets one further pattern.
  bool vary_data = false;
  // Runs a plan that faulted again without guard pages, and records the result.
  bool retry_faults_on_plain_buffers = true;
  // Tries no further plan after a finding, to save restarts and compilations.
  bool stop_at_first_finding = false;
  // Tries no further plan after a crash, a hang or a device fault.
  bool stop_at_first_death = false;
  // Does not run a plan on data that the guard warns may trigger a known issue
  // in that plan.
  bool skip_warned_data = false;
  // Called after each plan's first run with the share of the case that is done,
  // from 0 to 1. May be empty.
  std::function<void(double)> on_progress;
  // No further plan is started after this time.
  absl::Time deadline = absl::InfiniteFuture();
};

// Plans, runs and checks a case. An invalid graph is only planned, to see
// whether the library refuses it.
Outcome Judge(Executor& executor, const Case& test_case,
              const JudgeOptions& options);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_JUDGE_H_
