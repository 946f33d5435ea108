#ifndef TENSORSIFT_FUZZ_GATE_DECISION_H_
#define TENSORSIFT_FUZZ_GATE_DECISION_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/gate/comparison.h"
#include "fuzz/gate/coverage.h"
#include "fuzz/gate/performance.h"

namespace tensorsift {

// All that a gate has found, whole or as one shard.
struct GateRun {
  Results results;
  std::optional<Results> baseline;
  std::vector<CaseDiff> diffs;
  std::optional<double> max_slowdown;  // 0.1 is 10%.
  absl::Status error;                  // Why it stopped short.
  // A shard has too few cases to judge their share, which is left to the merge.
  bool is_shard = false;
  Coverage coverage;

  const Results* baseline_or_null() const {
    return baseline ? &*baseline : nullptr;
  }
};

enum class Colour : uint8_t { kGreen, kRed, kUndecided };
template <>
inline constexpr auto kEnumNames<Colour> =
    std::to_array<absl::string_view>({"green", "red", "undecided"});

// A case of which the gate cannot say that nothing got worse.
struct NotRun {
  std::string name;
  Origin origin;
  Verdict verdict;
  std::string reason;
};

struct Decision {
  Colour colour = Colour::kGreen;
  std::string reason;  // Why it is red or undecided.
  std::vector<NotRun> not_run;
  Performance performance;
  std::vector<PlanPair> too_slow;  // Those of `slower` that are past the limit.
  // Those of `more_memory` whose workspace has grown by more than that limit.
  std::vector<PlanPair> too_large;
  int64_t checked_calls = 0;  // Of the program's calls.
  // The user's own cases with a failure that is no regression.
  int64_t own_cases_still_wrong = 0;
};

// Fails when the results are no basis for a verdict, nor for a later gate: the
// harness failed on a case, too few were exercised, or the baseline has none.
absl::Status CheckConclusive(const GateRun& run);

// Green means that all that was asked for was checked, and nothing got worse.
// One regression makes it red, whatever else was left unchecked.
Decision Decide(const GateRun& run);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_DECISION_H_
