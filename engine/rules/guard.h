// The guard, which keeps a graph away from the plans that known issues affect.

#ifndef TENSORSIFT_ENGINE_RULES_GUARD_H_
#define TENSORSIFT_ENGINE_RULES_GUARD_H_

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "engine/graph/plan.h"
#include "engine/graph/topology.h"
#include "engine/rules/known_issue.h"

namespace tensorsift {

// The status code with which the guard refuses a valid graph that has no safe
// plan.
inline constexpr auto kKnownIssue = absl::StatusCode::kFailedPrecondition;

struct GuardedPlans {
  std::vector<PlanOffer> offers;  // The safe plans; never empty.
  // A message for each matching issue that depends on the data. The guard
  // removes no plan for such an issue.
  std::vector<std::string> warnings;
  // The issues that `warnings` describes.
  std::vector<const KnownIssue*> warning_issues;
  Api api = Api::kGraphApi;  // The API that offered the plans.
};

// Lists the graph's plans through one of cuDNN's APIs.
using Planner = absl::FunctionRef<absl::StatusOr<std::vector<PlanOffer>>(Api)>;

// Returns the plans of a valid graph that none of these issues affects. They
// come from the last call of `planner`. A mere change of layout uses
// cudnnTransformTensor where possible, because the graph API declines most of
// those and computes some of the rest wrongly.
absl::StatusOr<GuardedPlans> PlanGuarded(const Topology& topology,
                                         const KnownIssues& issues,
                                         Planner planner,
                                         Library library = Library::kCudnn);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_GUARD_H_
