// Narrows a saved baseline, case by case, to the plans that the candidate will
// run.

#include "fuzz/gate/baseline_plans.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/judge/library_spec.h"

namespace tensorsift::gate {
namespace {

// Returns the plans that a case runs beside the default one, or nothing if its
// choice of plans is not limited to a list.
std::optional<std::set<std::string>> ListedPlans(const CaseResult& result) {
  const std::vector<std::string>& used = result.test_case.used;
  if (result.plans == GatePlans::kUsed) return {{used.begin(), used.end()}};
  if (result.plans == GatePlans::kFirst) return std::set<std::string>();
  return std::nullopt;
}

bool RunsEveryPlan(const CaseResult& result) {
  return result.plans == GatePlans::kAll ||
         (!result.plans && result.origin != Origin::kSuite &&
          result.test_case.run.plan.empty());
}

std::string DescribePlansFlag(const CaseResult& result) {
  return result.plans ? absl::StrCat("with --plans ", Name(*result.plans))
                      : "without --plans";
}

// Removes the results of all other plans, and updates the case's verdict.
void KeepOnly(const std::set<std::string>& plans, CaseResult& result) {
  const auto unwanted = [&](const std::string& plan) {
    return !plans.contains(plan);
  };
  std::vector<CaseFailure> kept;
  for (CaseFailure& failure : result.failures) {
    // A failure without plans is one of planning.
    if (std::erase_if(failure.plans, unwanted) == 0 || !failure.plans.empty())
      kept.push_back(std::move(failure));
  }
  result.failures = std::move(kept);
  std::erase_if(result.passing_plans, unwanted);
  if (!result.failures.empty()) {
    result.verdict = result.failures.front().diagnosis.verdict;
  } else if (IsFinding(result.verdict)) {
    result.verdict =
        result.passing_plans.empty() ? Verdict::kInconclusive : Verdict::kPass;
  }
}

absl::Status Narrow(const CaseResult& now, CaseResult& before) {
  if (!now.plans && !before.plans) return absl::OkStatus();
  std::optional<std::set<std::string>> wanted = ListedPlans(now);
  std::optional<std::set<std::string>> had = ListedPlans(before);
  const bool same = wanted
                        ? wanted == had
                        : !had && RunsEveryPlan(now) == RunsEveryPlan(before);
  if (same) return absl::OkStatus();
  const auto refuse = [&](absl::string_view why) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the baseline was saved ", DescribePlansFlag(before), ", and ", why,
        " ", now.name, ", which now runs ", DescribePlansFlag(now),
        ". Save it again in that way, or give its cuDNN's folder "
        "as --baseline"));
  };
  const std::string default_plan = before.default_plan.value_or("");
  if (had) had->insert(default_plan);
  if (!RunsEveryPlan(before) &&
      !(wanted && had && std::ranges::includes(*had, *wanted)))
    return refuse("may lack some plans of");
  if (std::ranges::all_of(before.failures, [](const CaseFailure& failure) {
        return failure.plans.empty();
      }))
    return absl::OkStatus();
  if (!wanted || default_plan.empty() ||
      !judge::LibrarySpecOf(before.failures.front().diagnosis.library)
           .has_heuristics)
    return refuse("does not say which of its failures count for");
  wanted->insert(default_plan);
  KeepOnly(*wanted, before);
  return absl::OkStatus();
}

}  // namespace

absl::Status NarrowBaseline(const std::vector<CaseResult>& cases,
                            Results& baseline) {
  const ResultIndex earlier(&baseline);
  for (const CaseResult& now : cases) {
    if (const CaseResult* before = earlier.Find(now))
      TS_RETURN_IF_ERROR(
          Narrow(now, baseline.cases[before - baseline.cases.data()]));
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::gate
