// Decides which plans a job runs and which cases it follows up, from what all
// jobs of the campaign have run so far.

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

namespace tensorsift::targets {

// How often a compiled engine is run on each odd layout of each op before it
// loses its priority for that layout.
inline constexpr int kTurnsOnEachLayout = 4;

// Whether cuDNN compiles the plan, one of the outcome's, at run time.
bool IsRuntimeCompiled(const judge::PlanOutcome& plan,
                       const judge::Outcome& outcome);

// Gives the feedback that libFuzzer's counters cannot: which plans and kernels
// no job has run yet, and which case is worth following up at once.
//
// A case that reached untried plans is followed by its mutants, for as long as
// the mutants reach untried plans too. A case that cost a compilation is
// followed by the same graph and plans at other sizes, for as long as NVRTC's
// cache makes those cheap. An engine that is too costly to compile for every
// graph is run a few times on each odd layout. A large graph costs seconds, so
// it gets few plans and no follow-up.
class Feedback {
 public:
  explicit Feedback(const sys::Path& shared_counts) : counts_(shared_counts) {}

  // Returns a variation of the case that is being followed up. Returns nothing
  // when there is no such case, or when a new case promises more.
  std::optional<Case> FollowUp(generate::Rng& rng, generate::Focus focus);

  // Calls `draw` several times, and returns the attention case whose kernel
  // template has been chosen least often. A draw costs a thousandth of a
  // compilation. If the first draw is not valid attention, it is returned at
  // once.
  Case LeastTried(absl::FunctionRef<Case()> draw);

  // Whether the current follow-up is a compiled graph at other sizes. Such a
  // case reuses the compilation, so it needs no further sets of data to repay
  // it.
  bool IsResizing() const {
    return followed_ && followed_->follow_ups > 0 &&
           !followed_->compiled_plans.empty();
  }

  // Returns the plans to run for the case. The result keeps references to the
  // case and to this object.
  judge::PlanChoice PlansFor(const Case& test_case) const;
  // Returns the plans to run on a large graph beside the default plan, each of
  // a different engine. The engines that have run the fewest large graphs come
  // first.
  std::vector<std::string> FurtherPlans(
      const Case& test_case, const std::vector<PlanOffer>& offers) const;
  // Records a judged case and the time it took. Returns how many of its
  // executed plans and kernels no job had run before.
  int Learn(const Case& test_case, const judge::Outcome& outcome,
            absl::Duration taken);

 private:
  // The case that is being followed up, and how far that has gone.
  struct FollowedCase {
    Case origin;
    // The plans to run again at other sizes. If empty, the follow-ups are
    // mutants of `origin`.
    std::vector<std::string> compiled_plans;
    absl::Duration cost;   // The time that `origin` took.
    absl::Duration spent;  // The time that its other sizes have taken.
    int follow_ups = 0;

    bool IsUsedUp() const;
  };

  // These functions update the shared counts. The first returns how many of the
  // executed plans and kernels no job had run before.
  int CountPlansAndKernels(const std::string& families,
                           const judge::Outcome& outcome);
  void CountLayouts(const Graph& graph, const judge::Outcome& outcome);
  // Decides at random whether to start resizing, by how often that has been
  // cheap for these op families.
  bool ShouldTryResizing(generate::Rng& rng) const;
  // Records a case that was run at other sizes, and returns whether to try
  // further sizes.
  bool LearnFromResized(const std::string& families,
                        const judge::Outcome& outcome, absl::Duration taken);

  SharedCounts counts_;
  std::optional<FollowedCase> followed_;
};

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_FEEDBACK_H_
