// Runs stored cases on one library, and says of each whether it fails and which
// known issues explain that.

#ifndef TENSORSIFT_FUZZ_REPLAY_REPLAY_H_
#define TENSORSIFT_FUZZ_REPLAY_REPLAY_H_

#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "fuzz/gate/results.h"
#include "fuzz/judge/timing.h"
#include "fuzz/replay/explanation.h"
#include "fuzz/replay/non_finite.h"
#include "fuzz/setup/run_config.h"

namespace tensorsift::replay {

struct ReplayConfig : setup::RunConfig {
  std::vector<gate::CaseResult> cases;
  // As for PlanChoice::Parse. Empty means the plan that the case names, or else
  // all plans.
  std::string plans;
  bool timing = false;
  bool host_only = false;  // Whether graphs are only planned.
};

struct ReplayResult {
  const gate::CaseResult* entry = nullptr;  // The case and its name.
  const Environment* environment = nullptr;
  judge::Outcome outcome;
  Explanation explanation;
  std::optional<NonFiniteAnswer>
      non_finite;  // For a case of `capture --values nan`.
  // Why the outcome does not show whether the library gets the case right.
  // Empty if it does, or if only planning was asked for.
  std::string not_checked;
  double seconds = 0;          // How long judging took.
  double library_seconds = 0;  // The part of that inside cuDNN, NVRTC and CUDA.
  judge::PlanTimes times;      // Empty without `timing`.
};

// Calls `on_result` for each case, in the cases' order and one call at a time.
// The callback may print. The pointers in its argument are valid during the
// call only.
absl::Status RunReplay(ReplayConfig config,
                       absl::FunctionRef<void(const ReplayResult&)> on_result);

}  // namespace tensorsift::replay

#endif  // TENSORSIFT_FUZZ_REPLAY_REPLAY_H_
