// Groups what makes a gate red into causes, and ranks them by their impact.

#ifndef TENSORSIFT_FUZZ_GATE_CAUSES_H_
#define TENSORSIFT_FUZZ_GATE_CAUSES_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fuzz/gate/comparison.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::gate {

// How much a regression harms the library's users, the worst first. A case of
// the user's own counts as documented, since a program relies on it.
enum class Impact : uint8_t {
  kDefaultPlan,   // A documented graph fails on its default plan.
  kOtherPlan,     // A documented graph fails on another plan.
  kLostSupport,   // A documented graph has no plan any more.
  kWasDeclined,   // A documented graph that the baseline declined fails.
  kUndocumented,  // Any of those, for a graph that is not documented.
  kInvalid,       // An invalid graph is no longer refused cleanly.
  kRounding,      // The errors, or the differences between runs, are slight.
  kOldBug,        // The baseline has the bug too, and more graphs now reach it.
};
constexpr auto EnumNames(Impact /*unused*/) {
  return std::to_array<absl::string_view>(
      {"default_plan", "other_plan", "lost_support", "was_declined",
       "undocumented", "invalid", "rounding", "old_bug"});
}

// The reduced findings of some causes, keyed by CaseDiff::cause.
using ReducedCauses = std::map<std::string, triage::TriageResult>;

// The new failures, or the losses of support, that have one CaseDiff::cause.
struct Cause {
  std::string key;  // That CaseDiff::cause.
  std::string title;
  Impact impact;  // The worst among its diffs.
  // Indices of the diffs. The first has that impact, and the simplest case.
  std::vector<size_t> diffs;
};

// Returns the causes of the diffs that fail the gate, the worst first.
// `baseline` may be null.
std::vector<Cause> CausesOf(const std::vector<CaseDiff>& diffs,
                            const Results& candidate, const Results* baseline,
                            const ReducedCauses& reduced);

// Returns a new failure as the raw finding that a campaign would make of it.
triage::Finding RawFindingOf(const CaseDiff& diff, const Results& candidate);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_CAUSES_H_
