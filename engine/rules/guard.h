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

// The guard's error for a valid graph that it will not let through.
inline constexpr auto kKnownIssue = absl::StatusCode::kFailedPrecondition;

struct GuardedPlans {
  std::vector<PlanOffer> offers;             // At least one.
  std::vector<std::string> warnings;         // Issues that depend on the data.
  std::vector<const KnownIssue*> warned_of;  // The same issues.
};

using Planner =
    absl::FunctionRef<absl::StatusOr<std::vector<PlanOffer>>(Route)>;

// The plans of a valid graph that reach none of these issues. They
// come from the planner's last call. A change of layout goes around the graph
// API where it can: that declines most of them, and gets some of the rest
// wrong.
absl::StatusOr<GuardedPlans> PlanGuarded(const Topology& topology,
                                         const KnownIssues& issues,
                                         Planner planner,
                                         Target target = Target::kCudnn);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_GUARD_H_
