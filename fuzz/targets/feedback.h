#ifndef TENSORSIFT_FUZZ_TARGETS_FEEDBACK_H_
#define TENSORSIFT_FUZZ_TARGETS_FEEDBACK_H_

#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include "engine/graph/case.h"
#include "fuzz/generate/focus.h"
#include "fuzz/generate/rng.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_choice.h"
#include "fuzz/targets/shared_counts.h"

namespace tensorsift {

// The feedback that libFuzzer's counters cannot give: which plans and kernels
// no job has run yet, and which case is worth following up at once.
//
// A case that reached untried plans is followed by its mutants, for as long as
// they do too. One that cost a compilation is followed by the same graph and
// plans at other sizes, for as long as NVRTC's cache makes those cheap. An
// engine that is too costly to compile for every graph gets a few turns on each
// odd layout. A large graph costs seconds, so it gets few plans and no
// follow-up.
class Feedback {
 public:
  explicit Feedback(const Path& shared_counts) : counts_(shared_counts) {}

  // The next case to test, unless a new one promises more.
  std::optional<Case> FollowUp(Rng& rng, Focus focus);

  // Of several draws of attention, the one whose sort of kernel has had the
  // fewest turns. A draw costs a thousandth of a compilation.
  Case LeastTried(absl::FunctionRef<Case()> draw);

  // Whether the next case shares a compilation, and so needs no further data.
  bool IsResizing() const {
    return lead_ && lead_->follow_ups > 0 && !lead_->compiled_plans.empty();
  }

  // Before and after each case. The choice refers to the case.
  PlanChoice PlansFor(const Case& test_case) const;
  // For a large graph: those to run beside the default, each of an engine of
  // its own. Engines that have met the fewest large graphs come first.
  std::vector<std::string> FurtherPlans(
      const Case& test_case, const std::vector<PlanOffer>& offers) const;
  // Returns how many of its executed plans and kernels no job had run.
  int Learn(const Case& test_case, const Outcome& outcome,
            absl::Duration taken);

 private:
  struct Lead {
    Case origin;
    // Empty when its mutants are wanted.
    std::vector<std::string> compiled_plans;
    absl::Duration cost;
    absl::Duration spent;
    int follow_ups = 0;

    bool IsUsedUp() const;
  };

  // Returns how many of the executed plans no job had run.
  int CountPlans(const std::string& families, const Outcome& outcome);
  int CountKernels(const Outcome& outcome);
  void CountLayouts(const Graph& graph, const Outcome& outcome);
  bool ResizingPays(Rng& rng) const;
  // Whether to go on after this case at another size.
  bool LearnFromResized(const std::string& families, const Outcome& outcome,
                        absl::Duration taken);

  SharedCounts counts_;
  std::optional<Lead> lead_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_FEEDBACK_H_
