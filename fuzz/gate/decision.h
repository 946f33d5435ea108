// Decides whether a gate is green, red or undecided.

#ifndef TENSORSIFT_FUZZ_GATE_DECISION_H_
#define TENSORSIFT_FUZZ_GATE_DECISION_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/gate/causes.h"
#include "fuzz/gate/comparison.h"
#include "fuzz/gate/coverage.h"
#include "fuzz/gate/performance.h"
#include "fuzz/gate/program_cost.h"

namespace tensorsift::gate {

// Everything that a gate, or one shard of a gate, has found.
struct GateRun {
  // The candidate's results.
  Results results;
  std::optional<Results> baseline;
  std::vector<CaseDiff> diffs;
  // The limit of --max-slowdown as a fraction: 0.1 is 10%.
  std::optional<double> max_slowdown;
  absl::Status error;  // The error that stopped the gate early, if any.
  // A shard has too few cases to judge whether enough of them were checked, so
  // that is left to the merge.
  bool is_shard = false;
  Coverage coverage;
  // Sentences on how the plans of the user's cases were chosen, and on
  // reductions that failed.
  std::vector<std::string> notes;
  ReducedCauses reduced;
  // How many of the baseline's results came from the cache.
  int64_t reused_results = 0;
  // How long each step took, such as "checking" and "timing".
  std::map<std::string, double> seconds;
  // The folder that has a folder for each of those, named by its finding's ID.
  sys::Path findings_folder;

  const Results* baseline_or_null() const {
    return baseline ? &*baseline : nullptr;
  }
};

// The gate's result: nothing got worse, something did, or it cannot be said.
enum class Colour : uint8_t { kGreen, kRed, kUndecided };
constexpr auto EnumNames(Colour /*unused*/) {
  return std::to_array<absl::string_view>({"green", "red", "undecided"});
}

// A case that was not checked well enough to say that nothing got worse.
struct NotRun {
  std::string name;
  Origin origin;
  Verdict verdict;
  std::string reason;
};

struct Decision {
  Colour colour = Colour::kGreen;
  std::string reason;         // Why the gate is red or undecided.
  std::vector<Cause> causes;  // What makes it red, apart from time and memory.
  std::vector<NotRun> not_run;
  Performance performance;
  // The plans of `performance.slower` whose time is past --max-slowdown.
  std::vector<PlanPair> too_slow;
  // The plans of `performance.more_memory` whose workspace has grown by more
  // than that same limit.
  std::vector<PlanPair> too_large;
  // Set for an observed program. --max-slowdown then judges its totals, and the
  // two lists above stay empty.
  std::optional<ProgramCost> program;
  std::vector<std::string> program_past_limit;
  // How many of the captured program's calls the checked cases cover.
  int64_t checked_calls = 0;
  // How many of the user's own cases have a failure that is no regression.
  int64_t own_cases_still_wrong = 0;
};

// Fails if the results can neither decide this gate nor serve as a later
// baseline: the harness failed on a case, too few cases were checked, or the
// baseline has none of the cases.
absl::Status CheckConclusive(const GateRun& run);

// The gate is green if everything that was asked for was checked and nothing
// got worse. One regression makes it red, even if other things were not
// checked. An error in `run` makes it undecided.
Decision Decide(const GateRun& run);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_DECISION_H_
