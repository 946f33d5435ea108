#ifndef TENSORSIFT_FUZZ_GATE_COMPARISON_H_
#define TENSORSIFT_FUZZ_GATE_COMPARISON_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "engine/rules/known_issue.h"
#include "fuzz/gate/results.h"

namespace tensorsift {

// The first two fail the gate.
enum class Change : uint8_t {
  kNew,
  kLostSupport,
  kFlaky,
  kFixed,
  kKnown,
  kUnchecked
};
template <>
inline constexpr auto kEnumNames<Change> = std::to_array<absl::string_view>(
    {"new", "lost_support", "flaky", "fixed", "known", "unchecked"});

inline bool FailsGate(Change change) { return change <= Change::kLostSupport; }

// One thing to say about one case.
struct Remark {
  Change change;
  size_t index;  // Among the candidate's cases.
  // The failure, now or on the baseline; or why support or the check was lost.
  Ruling ruling;
  std::string cause;  // What remarks are grouped by.
  std::string why;    // Why it is this change.
};

// `baseline` may be null. Nothing is flaky yet: that takes running a case
// again.
std::vector<Remark> CompareResults(const Results& candidate,
                                   const Results* baseline,
                                   const KnownIssues& issues);

// Fails when a green gate would say nothing: too few cases were exercised, the
// harness failed on one, or the baseline cannot be compared with. A shard may
// have few cases, so their share is left to the merge.
absl::Status CheckConclusive(const Results& candidate, const Results* baseline,
                             const std::vector<Remark>& remarks,
                             bool is_shard = false);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_COMPARISON_H_
