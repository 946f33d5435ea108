#include "fuzz/gate/failure_judge.h"

#include <algorithm>
#include <optional>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "fuzz/judge/waiver.h"

namespace tensorsift {

namespace {

using Said = std::pair<Change, std::string>;

bool Has(const std::vector<std::string>& plans, const std::string& plan) {
  return std::ranges::count(plans, plan) > 0;
}

bool HasEngineOf(const std::vector<std::string>& plans,
                 const std::string& plan) {
  return std::ranges::count(plans, EngineOf(plan), EngineOf) > 0;
}

const KnownIssue* WaiverOn(const Environment& environment,
                           const KnownIssues& live_issues,
                           const FailureJudge& judge,
                           const Diagnosis& diagnosis,
                           const std::string& plan) {
  return FindWaiver(
      judge.now.test_case.graph, diagnosis, environment, live_issues,
      plan.empty() ? std::vector<std::string>() : std::vector{plan});
}

Said WasOtherwise(const CaseResult& before) {
  return {Change::kNew,
          absl::StrCat("the baseline's verdict was ", Name(before.verdict))};
}

Said ByWaiver(const FailureJudge& judge, const CaseFailure& failure,
              const std::string& plan) {
  const KnownIssue* issue =
      WaiverOn(judge.environment, judge.issues, judge, failure.diagnosis, plan);
  // Of the user's own cases, only the baseline can say that they were wrong
  // before.
  const bool may_waive =
      judge.baseline == nullptr || judge.now.origin != Origin::kUser;
  if (issue != nullptr && may_waive)
    return {Change::kKnown, "known issue " + issue->id};
  if (issue != nullptr && judge.before == nullptr)
    return {Change::kUndecidable,
            absl::StrCat("it fails with the known issue ", issue->id,
                         ", and the saved baseline lacks the case; save the "
                         "baseline again")};
  if (judge.before != nullptr) return WasOtherwise(*judge.before);
  return {Change::kNew,
          absl::StrCat("no known issue was seen to fail so on this version",
                       plan.empty() ? "" : ", with ", EngineOf(plan))};
}

// The right plan that the program ran on the baseline, if it has lost that plan
// and so gets the default one. Empty otherwise.
std::string LostUsedPlan(const CaseResult& before, const CaseResult& now) {
  std::string lost;
  bool has_another = false;
  for (const std::string& used : now.test_case.used) {
    has_another = has_another || Has(now.passing_plans, used);
    if (Has(before.passing_plans, used) && !now.HasBuilt(used)) lost = used;
  }
  // An autotuner that tried the default plan and still has another may choose
  // as before.
  return has_another && Has(now.test_case.used, now.default_plan) ? "" : lost;
}

// The plan's worst harm on the baseline, if it now does worse than that.
std::optional<Harm> MilderHarmBefore(const CaseResult& before,
                                     const CaseFailure& failure,
                                     const std::string& plan) {
  std::optional<Harm> milder;
  const auto now = failure.harms.find(plan);
  for (const CaseFailure& earlier : before.failures) {
    const auto then = earlier.harms.find(plan);
    if (now == failure.harms.end() || then == earlier.harms.end() ||
        !FailAlike(earlier.diagnosis, failure.diagnosis))
      continue;
    if (!now->second.IsWorseThan(then->second)) return std::nullopt;
    milder = then->second;
  }
  return milder;
}

// For a plan that is wrong on both: whether programs meet it only now.
Said ByExposure(const FailureJudge& judge, const Diagnosis& diagnosis,
                const std::string& plan) {
  const CaseResult& before = *judge.before;
  const Case& test_case = judge.now.test_case;
  const std::string& version = judge.baseline->environment.cudnn;
  const bool is_default = plan == judge.now.default_plan;
  if (const std::string lost = LostUsedPlan(before, judge.now);
      is_default && !lost.empty())
    return {Change::kNew,
            absl::StrCat("the program's plan ", lost,
                         " is gone, and it falls to the default plan ", plan,
                         ", which is wrong")};
  const bool was_used =
      Has(before.test_case.used, plan) &&
      (test_case.used_on.empty() || test_case.used_on == version);
  const bool default_was_wrong =
      before.has_plan_details
          ? before.FailureOf(before.default_plan, diagnosis) != nullptr
          : before.passing_plans.empty() ||
                (is_default && version == judge.environment.cudnn);
  if (default_was_wrong ||
      !(is_default || (Has(test_case.used, plan) && !was_used)))
    return {Change::kKnown, "it fails on the baseline too"};
  if (is_default && !before.has_plan_details)
    return {Change::kUndecidable,
            absl::StrCat("the default plan ", plan,
                         " is wrong, and the baseline is too old to say "
                         "whether its own was; save it again")};
  return {Change::kNew,
          absl::StrCat("plan ", plan, " was wrong already, and is now ",
                       is_default ? "the default" : "used by the program")};
}

Said ByBaseline(const FailureJudge& judge, const CaseFailure& failure,
                const std::string& plan) {
  const CaseResult& before = *judge.before;
  const CaseFailure* earlier = before.FailureOf(plan, failure.diagnosis);
  if (plan.empty())
    return earlier == nullptr
               ? WasOtherwise(before)
               : Said{Change::kKnown, "it fails on the baseline too"};
  const bool engine_failed =
      std::ranges::any_of(before.failures, [&](const CaseFailure& other) {
        return FailAlike(other.diagnosis, failure.diagnosis) &&
               HasEngineOf(other.plans, plan);
      });
  if (Has(before.passing_plans, plan)) {
    if (earlier != nullptr && failure.ComesAndGoes())
      return ByExposure(judge, failure.diagnosis, plan);
    return {Change::kNew,
            absl::StrCat("plan ", plan, " passed on the baseline")};
  }
  if (const std::optional<Harm> milder =
          MilderHarmBefore(before, failure, plan))
    return {Change::kNew, absl::StrCat("plan ", plan, " has got worse: from ",
                                       milder->ToString(), " to ",
                                       failure.harms.at(plan).ToString())};
  // Other knobs of an engine that was never right are the same failure.
  if (earlier != nullptr ||
      (engine_failed && !HasEngineOf(before.passing_plans, plan)))
    return ByExposure(judge, failure.diagnosis, plan);
  if (failure.diagnosis.verdict == Verdict::kCompileError &&
      !before.has_plan_details)
    return {Change::kKnown, "the baseline did not run that plan either"};
  if (before.failures.empty()) return WasOtherwise(before);
  return {Change::kNew,
          absl::StrCat("plan ", plan, " did not fail so on the baseline")};
}

// A failure that comes and goes may have missed this case in the baseline's one
// run. This says how the baseline is known to have it all the same.
std::optional<std::string> ShownElsewhere(const FailureJudge& judge,
                                          const CaseFailure& failure,
                                          const std::string& plan) {
  if (judge.baseline == nullptr) return std::nullopt;
  if (const KnownIssue* issue =
          WaiverOn(judge.baseline->environment, judge.baseline_issues, judge,
                   failure.diagnosis, plan))
    return "the baseline's release has the known issue " + issue->id;
  const std::string families = FamiliesOf(judge.now.test_case.graph);
  for (const CaseResult& other : judge.baseline->cases) {
    for (const CaseFailure& earlier : other.failures) {
      if (&other == judge.before && Has(earlier.plans, plan))
        return absl::StrCat("that plan's verdict on the baseline was ",
                            Name(earlier.diagnosis.verdict));
      if (!plan.empty() && !HasEngineOf(earlier.plans, plan)) continue;
      // Two runs of an engine that sums in any order agree by chance.
      const bool varies_too =
          earlier.diagnosis.verdict == Verdict::kNondeterministic &&
          FailAlike(earlier.diagnosis, failure.diagnosis) &&
          FamiliesOf(other.test_case.graph) == families;
      if (varies_too ||
          earlier.diagnosis.signature == failure.diagnosis.signature)
        return "the baseline fails so on " + other.name;
    }
  }
  return std::nullopt;
}

}  // namespace

Said FailureJudge::Classify(const CaseFailure& failure,
                            const std::string& plan) const {
  // Against a baseline that tried the case, no waiver counts.
  Said said = before == nullptr || before->verdict >= Verdict::kUnsupported
                  ? ByWaiver(*this, failure, plan)
                  : ByBaseline(*this, failure, plan);
  if (!failure.ComesAndGoes()) return said;
  if (said.first == Change::kNew && now.origin != Origin::kUser) {
    if (std::optional<std::string> shown = ShownElsewhere(*this, failure, plan))
      said = {Change::kKnown, *shown};
  }
  return {said.first == Change::kKnown ? Change::kFlaky : said.first,
          absl::StrCat("it failed in ", failure.shown, " of ", failure.tried,
                       " runs; ", said.second)};
}

}  // namespace tensorsift
