// Filters a graph's plans by the known issues that the graph matches.

#include "engine/rules/guard.h"

#include "engine/graph/executor.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"

namespace tensorsift {

namespace {

absl::StatusOr<std::vector<PlanOffer>> SafeOffers(
    Api api, const std::vector<const KnownIssue*>& issues, Planner planner) {
  for (const KnownIssue* issue : issues) {
    // An issue that lists no engine may crash in planning, so the planner is
    // not even called.
    if (api != Api::kTransform && issue->engines.empty())
      return absl::Status(kKnownIssue, issue->ToString());
  }
  TS_ASSIGN_OR_RETURN(std::vector<PlanOffer> offers, planner(api));
  for (const KnownIssue* issue : issues) {
    std::erase_if(offers, [&](const PlanOffer& offer) {
      return issue->Covers(offer.name, api);
    });
    if (offers.empty())
      return absl::Status(kKnownIssue,
                          "no plan is left after " + issue->ToString());
  }
  return offers;
}

}  // namespace

absl::StatusOr<GuardedPlans> PlanGuarded(const Topology& topology,
                                         const KnownIssues& issues,
                                         Planner planner, Library library) {
  GuardedPlans guarded{.api = topology.graph().api};
  std::vector<const KnownIssue*> live;
  for (const KnownIssue* issue : IssuesMatching(topology, issues, library)) {
    if (issue->depends_on_data) {
      guarded.warnings.push_back(issue->ToString());
      guarded.warning_issues.push_back(issue);
    } else {
      live.push_back(issue);
    }
  }
  if (IsLayoutChange(topology)) guarded.api = Api::kTransform;
  absl::StatusOr<std::vector<PlanOffer>> offers =
      SafeOffers(guarded.api, live, planner);
  const absl::StatusCode code = offers.status().code();
  if (guarded.api == Api::kTransform &&
      (code == kDeclined || code == kKnownIssue)) {
    guarded.api = Api::kGraphApi;
    offers = SafeOffers(guarded.api, live, planner);
  }
  TS_ASSIGN_OR_RETURN(guarded.offers, std::move(offers));
  return guarded;
}

}  // namespace tensorsift
