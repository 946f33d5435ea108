// Repeats failures in fresh workers and fills in a finding's table of plans,
// with fewer plans for a large graph.

#include "fuzz/triage/survey.h"

#include <set>
#include <utility>

#include "engine/graph/status_macros.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/signing.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/system/clock.h"

namespace tensorsift::triage {
namespace {

// Surveys a large graph. The table gets the failing plan, and the first plan of
// each of a few other engines for as long as there is time.
absl::Status SurveyLarge(reduce::Prober& prober, absl::Time deadline,
                         Finding& finding) {
  constexpr size_t kMostEngines = 6;
  judge::Failure& failure = finding.failure;
  const Case& failing = failure.failing;
  std::set<absl::string_view> engines = {EngineOf(failing.run.plan)};
  const judge::Outcome planned =
      prober.Run(failing, {judge::PlanChoice::Kind::kNone});
  TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(planned));
  std::vector<std::string> alike;
  finding.plans.clear();
  for (const PlanOffer& offer : planned.offers) {
    const bool is_default = &offer == planned.offers.data() && !offer.sampled;
    const std::string engine(EngineOf(offer.name));
    Verdict verdict = failure.diagnosis.verdict;
    if (offer.name != failing.run.plan) {
      if (engines.size() >= kMostEngines || sys::MonotonicNow() >= deadline ||
          !engines.insert(EngineOf(offer.name)).second)
        continue;
      const judge::Outcome outcome =
          prober.Run(failing, {judge::PlanChoice::Kind::kNamed, offer.name});
      TS_ASSIGN_OR_RETURN(const std::optional<judge::Failure> repeat,
                          FindRepeatOrError(failing, outcome, failure));
      if (repeat) alike.push_back(engine);
      if (repeat && is_default) failure.hits_default_plan = true;
      verdict = outcome.verdict;
    } else {
      alike.push_back(engine);
    }
    finding.plans.push_back(
        {offer.name, std::string(Name(verdict)), is_default});
  }
  if (alike.empty()) return absl::OkStatus();
  failure.engines = alike;
  failure.diagnosis.signature = judge::SignatureOf(
      Topology(failing.graph), failing.data.pattern, failure.diagnosis, alike);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<judge::Failure>> FindRepeatOrError(
    const Case& test_case, const judge::Outcome& outcome,
    const judge::Failure& earlier) {
  TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(outcome));
  return reduce::FindRepeat(test_case, outcome, earlier);
}

absl::StatusOr<std::optional<judge::Failure>> RepeatInFreshWorker(
    reduce::Prober& prober, const Case& test_case,
    const judge::Failure& earlier) {
  using enum judge::PlanChoice::Kind;
  judge::PlanChoice plans{earlier.engines.empty() ? kSample : kEngines,
                          test_case.run.plan, earlier.engines};
  // Each plan of a large graph may take seconds, so only one is run. When the
  // case names a plan that is offered, kAll makes the judge run only that plan.
  if (generate::IsLarge(test_case.graph))
    plans = {test_case.run.plan.empty() ? kFirst : kAll};
  return FindRepeatOrError(test_case, prober.RunFresh(test_case, plans),
                           earlier);
}

absl::Status SurveyPlans(reduce::Prober& prober, judge::PlanChoice::Kind kind,
                         absl::Time deadline, Finding& finding) {
  if (generate::IsLarge(finding.graph()))
    return SurveyLarge(prober, deadline, finding);
  Case any_plan = finding.failure.failing;
  const judge::PlanChoice plans{kind, std::exchange(any_plan.run.plan, "")};
  const judge::Outcome outcome =
      prober.RunFreshIfNeeded(any_plan, plans, deadline);
  TS_ASSIGN_OR_RETURN(std::optional<judge::Failure> repeat,
                      FindRepeatOrError(any_plan, outcome, finding.failure));
  if (repeat && (!judge::IsSlightMismatch(repeat->diagnosis) ||
                 judge::IsSlightMismatch(finding.failure.diagnosis)))
    finding.failure = *std::move(repeat);
  finding.plans.clear();
  for (const judge::PlanOutcome& plan : outcome.plans)
    finding.plans.push_back(
        {plan.name, std::string(Name(plan.verdict)), plan.is_default});
  return absl::OkStatus();
}

}  // namespace tensorsift::triage
