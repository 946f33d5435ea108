// Reduces the causes of a red gate, as a campaign reduces its findings.

#ifndef TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_
#define TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_

#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/gate/background_task.h"
#include "fuzz/gate/decision.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::gate {

// Reduces one failure of each cause to its triggers, the worst cause first, and
// also shrinks the worst few. Causes that then prove to be one bug are merged.
class CauseReductions {
 public:
  // The worst `to_shrink` causes are shrunk, and at most `to_reduce` others are
  // reduced.
  CauseReductions(int to_shrink, int to_reduce, triage::TriageOptions options);

  // Starts up to `most` reductions. A cause waits while its worst failure is in
  // one of the `unsettled` cases. `run` must have been through ApplyTo.
  void Start(const GateRun& run, const std::set<size_t>& unsettled, int most);
  // Collects the reductions that have ended, and returns whether there were
  // any.
  bool Poll();
  int running() const;

  // Fills `run.reduced` with all that has been collected, and regroups
  // `run.diffs`, which must come straight from CompareResults.
  void ApplyTo(GateRun& run) const;
  // Returns a sentence for each reduction that failed.
  std::vector<std::string> Notes() const;

 private:
  using Task = BackgroundTask<triage::TriageResult>;

  // The work on one failure, which its case's name and its signature identify.
  struct Reduction {
    bool IsOf(const CaseDiff& diff, const GateRun& run) const;
    const Task& latest() const { return shrinking ? *shrinking : grouping; }

    std::string case_name;
    std::string signature;
    std::string title;
    Task grouping;
    std::optional<Task> shrinking;
  };

  // Returns the reduction of the cause's worst failure that has one, or null.
  static auto* Find(auto& reductions, const Cause& cause, const GateRun& run);

  int to_shrink_;
  int to_reduce_;
  triage::TriageOptions options_;
  std::list<Reduction> reductions_;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_CAUSE_REDUCTION_H_
