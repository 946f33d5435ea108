// Decides which of a gate's cases, and which of their plans, each library runs.

#ifndef TENSORSIFT_FUZZ_GATE_SIDE_CHOICE_H_
#define TENSORSIFT_FUZZ_GATE_SIDE_CHOICE_H_

#include <string>
#include <utility>
#include <vector>

#include "fuzz/gate/gate.h"
#include "fuzz/gate/program_sides.h"

namespace tensorsift::gate {

// The versions of cuDNN that a gate compares.
struct ComparedReleases {
  std::string candidate;
  std::string baseline;
  bool can_run_baseline = false;  // False for saved results, or no baseline.
};

// Holds the two sides, and writes their coverage and notes into `run`. The
// arguments that are references must outlive the object.
class SideChoice {
 public:
  SideChoice(const GateConfig& config, const std::vector<CaseResult>& cases,
             const std::vector<CapturedFolder>& captures,
             ComparedReleases releases, GateRun& run)
      : config_(config),
        cases_(cases),
        captures_(captures),
        releases_(std::move(releases)),
        run_(run) {}

  // Chooses the sides of a gate that does not run the program itself. `all`
  // also has the cases of the other shards.
  absl::Status Choose(const std::vector<CaseResult>& all);
  // Gives each library what the program did in these runs on it.
  void SetObserved(const std::vector<CapturedFolder>& on_baseline,
                   const std::vector<CapturedFolder>& on_candidate);
  // With --plans used, has the captured cases run all their plans on both
  // libraries. Returns whether that has changed any case.
  bool WidenToAllPlans();

  const Side& candidate() const { return candidate_; }
  const Side& baseline() const { return baseline_; }

 private:
  const GateConfig& config_;
  const std::vector<CaseResult>& cases_;
  const std::vector<CapturedFolder>& captures_;
  ComparedReleases releases_;
  GateRun& run_;
  Side candidate_;
  Side baseline_;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_SIDE_CHOICE_H_
