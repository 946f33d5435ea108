#ifndef TENSORSIFT_FUZZ_JUDGE_JUDGE_H_
#define TENSORSIFT_FUZZ_JUDGE_JUDGE_H_

#include <functional>

#include <absl/time/time.h>

#include "engine/graph/case.h"
#include "engine/graph/engine.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_choice.h"

namespace tensorsift {

struct JudgeOptions {
  PlanChoice plans;
  // Guarded mode, with these issues. Null lets every graph through to cuDNN.
  const KnownIssues* guard = nullptr;
  // Gives further sets of data to a plan that had to be compiled, and one to
  // the others of a sample.
  bool vary_data = false;
  // Records whether a fault also happens without guard pages.
  bool retry_faults_on_plain_buffers = true;
  // Spares the restarts and compilations that further plans would cost.
  bool stop_at_first_finding = false;
  // The same, but only for a finding that costs the worker.
  bool stop_at_first_death = false;
  // With a guard: gives no plan the data that the guard warns of.
  bool heed_warnings = false;
  // Told now and then what share of the case is done, from 0 to 1. May be
  // empty.
  std::function<void(double)> on_progress;
  // No further plan is begun after it.
  absl::Time deadline = absl::InfiniteFuture();
};

// One case in, one verdict out. An invalid graph is planned, never executed.
Outcome Judge(Engine& engine, const Case& test_case,
              const JudgeOptions& options);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_JUDGE_H_
