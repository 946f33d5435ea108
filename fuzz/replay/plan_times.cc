// Measures a case's plans, and compares the default plan with the fastest one.

#include "fuzz/replay/plan_times.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace tensorsift::replay {

std::vector<const judge::PlanOutcome*> FastestFirst(
    const judge::Outcome& outcome, const judge::PlanTimes& times) {
  std::vector<const judge::PlanOutcome*> plans;
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (times.contains(plan.name)) plans.push_back(&plan);
  }
  std::ranges::sort(plans, {}, [&](const judge::PlanOutcome* plan) {
    return std::pair(times.at(plan->name).microseconds, plan);
  });
  return plans;
}

judge::PlanTimes TimeOutcome(Executor& executor, const Case& test_case,
                             judge::Outcome& outcome) {
  constexpr double kFarSlower = 1.5;
  judge::PlansToTime wanted{.executor = &executor, .api = outcome.api};
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (plan.runs > 0 && !IsFinding(plan.verdict))
      wanted.plans.push_back(plan.name);
  }
  judge::GpuTurns gpu;
  const absl::StatusOr<std::vector<judge::PlanTimes>> timed =
      judge::TimePlans(test_case, {wanted}, gpu, /*with_kernel_times=*/false);
  if (!timed.ok()) {
    outcome.warnings.push_back(
        absl::StrCat("it could not be timed: ", timed.status().message()));
    return {};
  }
  const judge::PlanTimes& times = timed->front();
  const std::vector<const judge::PlanOutcome*> plans =
      FastestFirst(outcome, times);
  const auto usual =
      std::ranges::find(plans, true, &judge::PlanOutcome::is_default);
  const auto best =
      std::ranges::find(plans, Verdict::kPass, &judge::PlanOutcome::verdict);
  if (usual == plans.end() || best == plans.end()) return times;
  const double ratio = times.at((*usual)->name).microseconds /
                       times.at((*best)->name).microseconds;
  if (ratio >= kFarSlower)
    outcome.warnings.push_back(
        absl::StrFormat("the default plan %s is %.1f times slower than %s, the "
                        "fastest that is correct",
                        (*usual)->name, ratio, (*best)->name));
  return times;
}

}  // namespace tensorsift::replay
