// Works out the impact of each diff, and the order of the causes.

#include "fuzz/gate/causes.h"

#include <algorithm>
#include <tuple>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/validator.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/triage/title.h"

namespace tensorsift::gate {

namespace {

// Whether a program would meet the failure without choosing a plan.
bool HitsDefaultPlan(const CaseDiff& diff, const CaseResult& now) {
  if (now.observed) return !IsOnlyTried(now, diff);
  return diff.plans.empty() ||
         absl::c_linear_search(diff.plans, now.default_plan.value_or(""));
}

Impact ImpactOf(const CaseDiff& diff, const CaseResult& now,
                const triage::Finding& raw, const CaseResult* before) {
  if (FindViolation(now.test_case.graph)) return Impact::kInvalid;
  if (judge::IsSlightMismatch(diff.diagnosis) ||
      diff.diagnosis.verdict == Verdict::kNondeterministic)
    return Impact::kRounding;
  if (now.origin != Origin::kUser && raw.documented() != Documented::kYes)
    return Impact::kUndocumented;
  if (diff.change == Change::kLostSupport) return Impact::kLostSupport;
  if (before != nullptr && IsDeclined(before->verdict))
    return Impact::kWasDeclined;
  return HitsDefaultPlan(diff, now) ? Impact::kDefaultPlan : Impact::kOtherPlan;
}

std::string TitleOf(const CaseDiff& diff, const triage::Finding& raw) {
  if (diff.change == Change::kLostSupport)
    return absl::StrCat("No plan any more for ", diff.cause);
  return triage::TitleOf(raw);
}

// Whether the baseline was right where the candidate now fails: in refusing the
// graph, on one of those plans, or on its default plan if that now fails.
bool WasRight(const CaseDiff& diff, const CaseResult& now,
              const CaseResult& before) {
  const auto has_passed = [&](const std::string& plan) {
    return absl::c_linear_search(before.passing_plans, plan);
  };
  return before.verdict == Verdict::kRefused ||
         std::ranges::any_of(diff.plans, has_passed) ||
         (HitsDefaultPlan(diff, now) && !before.passing_plans.empty() &&
          (!before.default_plan || has_passed(*before.default_plan)));
}

// Whether the baseline has the bug of a reduced finding: its case fails alike
// there, or an experiment has tied it to a known issue that was seen there.
bool HasBugToo(const Results& baseline, const triage::Finding& reduced) {
  const std::string release =
      judge::LibrarySpecOf(reduced.failure).release(baseline.environment);
  return (reduced.on_baseline &&
          judge::FailAlike({reduced.on_baseline->verdict},
                           {reduced.failure.diagnosis.verdict})) ||
         (reduced.match == triage::Match::kSame &&
          absl::c_linear_search(reduced.known_releases, release));
}

// Whether the baseline has the cause's bug, and none of its failures was right
// there. Then only more graphs reach a bug that is not new.
bool IsOldBug(const Cause& cause, const triage::Finding& reduced,
              const std::vector<CaseDiff>& diffs, const Results& candidate,
              const Results& baseline, const ResultIndex& earlier) {
  return HasBugToo(baseline, reduced) &&
         std::ranges::all_of(cause.diffs, [&](size_t index) {
           const CaseResult& now = candidate.cases[diffs[index].index];
           const CaseResult* before = earlier.Find(now);
           return now.origin != Origin::kUser && before != nullptr &&
                  !WasRight(diffs[index], now, *before);
         });
}

}  // namespace

triage::Finding RawFindingOf(const CaseDiff& diff, const Results& candidate) {
  const CaseResult& now = candidate.cases[diff.index];
  const bool hits_default_plan = HitsDefaultPlan(diff, now);
  std::vector<std::string> plans = diff.plans;
  if (!plans.empty() && hits_default_plan && !now.observed)
    std::iter_swap(plans.begin(),
                   std::ranges::find(plans, now.default_plan.value_or("")));
  judge::Failure failure = now.AsFailure(diff.diagnosis, plans);
  failure.hits_default_plan = hits_default_plan;
  return {.failure = failure,
          .environment = candidate.environment,
          .extent = match::ExtentOf(diff.diagnosis)};
}

std::vector<Cause> CausesOf(const std::vector<CaseDiff>& diffs,
                            const Results& candidate, const Results* baseline,
                            const ReducedCauses& reduced) {
  // Within one impact, the user's own cases come first, then wrong values,
  // which nothing else reveals, and then the graphs with the fewest oddities,
  // which most programs have.
  using Rank = std::tuple<Impact, bool, bool, size_t, size_t>;
  std::multimap<Rank, std::pair<size_t, std::string>> ranked;
  const ResultIndex earlier(baseline);
  for (size_t i = 0; i < diffs.size(); ++i) {
    const CaseDiff& diff = diffs[i];
    if (!FailsGate(diff.change)) continue;
    const CaseResult& now = candidate.cases[diff.index];
    const triage::Finding raw = RawFindingOf(diff, candidate);
    ranked.emplace(
        Rank(ImpactOf(diff, now, raw, earlier.Find(now)),
             now.origin != Origin::kUser,
             diff.diagnosis.verdict != Verdict::kMismatch,
             diff.diagnosis.signature.size(), now.test_case.graph.ops.size()),
        std::pair(i, TitleOf(diff, raw)));
  }
  std::vector<Cause> causes;
  for (const auto& [rank, entry] : ranked) {
    const auto& [index, title] = entry;
    const std::string& key = diffs[index].cause;
    auto cause = std::ranges::find(causes, key, &Cause::key);
    if (cause == causes.end())
      cause =
          causes.insert(cause, {key,
                                reduced.contains(key)
                                    ? triage::TitleOf(reduced.at(key).finding)
                                    : title,
                                std::get<Impact>(rank)});
    cause->diffs.push_back(index);
  }
  std::vector<Cause> old_bugs;
  std::erase_if(causes, [&](const Cause& cause) {
    if (baseline == nullptr || !reduced.contains(cause.key) ||
        !IsOldBug(cause, reduced.at(cause.key).finding, diffs, candidate,
                  *baseline, earlier))
      return false;
    old_bugs.emplace_back(cause).impact = Impact::kOldBug;
    return true;
  });
  causes.insert(causes.end(), old_bugs.begin(), old_bugs.end());
  return causes;
}

}  // namespace tensorsift::gate
