// Whether a failure is a known issue. A rule that fits only makes that likely:
// it is the same if the case passes once the issue's trigger is taken away.

#ifndef TENSORSIFT_FUZZ_TRIAGE_ATTRIBUTION_H_
#define TENSORSIFT_FUZZ_TRIAGE_ATTRIBUTION_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "engine/graph/engine.h"
#include "engine/graph/violation.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_choice.h"

namespace tensorsift {

enum class Match : uint8_t { kSame, kLikely };
template <>
inline constexpr auto kEnumNames<Match> =
    std::to_array<absl::string_view>({"same", "likely"});

// The validator's rule, where a failure shows only that the engine lacks it:
// the graph was accepted, it crashed a library without symbols, or its sizes
// overflowed wherever cuDNN first multiplied them.
std::optional<Rule> UncheckedRuleOf(const Failure& failure);

// A stored finding may be of a graph that the validator has come to allow.
inline bool IsOfInvalidInput(const Failure& failure) {
  return failure.diagnosis.verdict == Verdict::kAcceptedInvalid ||
         UncheckedRuleOf(failure);
}

// The issues that are live in a library, as IssuesOn gives them. They must
// outlive it.
class Suspects {
 public:
  explicit Suspects(const KnownIssues& issues) : issues_(&issues) {}

  // Those whose rule, engines and symptom fit the failure's first engine, the
  // closest first.
  std::vector<const KnownIssue*> For(const Failure& failure) const;

  // One that was seen on the same engine and ops with odd strides of another
  // sort or rank, where those are all that either needs. Null for none.
  const KnownIssue* OfOtherStrides(const Failure& failure) const;

  // One that was seen, on whatever engine, to fail in this way on the same ops
  // with all the traits that a reduced failure `needs`, and none that it lacks.
  // Where NVIDIA does not document those, one refusal would mend both. Null for
  // none.
  const KnownIssue* WithTrigger(const Failure& failure,
                                const std::vector<std::string>& needs) const;

  // One failure for each set of engines that has suspects of its own. Only the
  // first keeps its plan; the others borrow its diagnosis until they are run.
  std::vector<Failure> Split(const Failure& failure) const;

 private:
  const KnownIssues* issues_;
};

// Whether the issue was seen to fail in this very place, which needs no
// experiment: in one function and with its trigger, or on one rule that a graph
// of these ops breaks.
bool IsEvident(const Failure& failure, const KnownIssue& issue);

using Probe = absl::FunctionRef<Outcome(const Case&, const PlanChoice&)>;

struct Attribution {
  const KnownIssue* issue = nullptr;  // Null when none explains the failure.
  Match match = Match::kLikely;
  std::set<std::string> ruled_out;  // The case failed without their triggers.
  Failure failure;                  // The case without those.
};

// `is_reduced` says that the case has no trait that it does not need.
absl::StatusOr<Attribution> FindIssue(const Failure& failure,
                                      const Suspects& suspects, Probe probe,
                                      bool is_reduced = false);

// The engines of a failure that one issue explains, or that none does.
struct Part {
  Failure failure;
  Attribution attribution;
};
// The first part has the failure's own plan.
absl::StatusOr<std::vector<Part>> FindIssues(const Failure& failure,
                                             const Suspects& suspects,
                                             Probe probe,
                                             bool is_reduced = false);

// What is left of a failure without the issue's trigger: a second root. Empty
// if that passes, or cannot be tried.
absl::StatusOr<std::optional<Failure>> FailureBesides(const Failure& failure,
                                                      const KnownIssue& issue,
                                                      Probe probe);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_ATTRIBUTION_H_
