#ifndef TENSORSIFT_FUZZ_JUDGE_JUDGE_H_
#define TENSORSIFT_FUZZ_JUDGE_JUDGE_H_

#include "engine/graph/case.h"
#include "engine/graph/engine.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_choice.h"

namespace tensorsift {

struct JudgeOptions {
  PlanChoice plans;
  bool guarded = false;
  // Gives a plan that had to be compiled further sets of data.
  bool vary_data = false;
  // Records whether a fault also happens without guard pages.
  bool retry_faults_on_plain_buffers = true;
};

// One case in, one verdict out. An invalid graph is planned, never executed.
Outcome Judge(Engine& engine, const Case& test_case,
              const JudgeOptions& options);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_JUDGE_H_
