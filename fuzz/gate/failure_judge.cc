// Decides whether the baseline or a known issue excuses a failure of the
// candidate.

#include "fuzz/gate/failure_judge.h"

#include <algorithm>
#include <optional>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "fuzz/import/case_name.h"
#include "fuzz/judge/execution.h"

namespace tensorsift::gate {

namespace {

using Classification = std::pair<Change, std::string>;

bool Has(const std::vector<std::string>& plans, const std::string& plan) {
  return std::ranges::count(plans, plan) > 0;
}

const KnownIssue* WaiverOn(const Environment& environment,
                           const match::KnownBugs& known,
                           const FailureJudge& judge,
                           const judge::Diagnosis& diagnosis,
                           const std::string& plan) {
  return known.FindWaiver(judge.now.AsFailure(diagnosis, {plan}), environment);
}

Classification NewByVerdictOf(const CaseResult& before) {
  return {Change::kNew,
          absl::StrCat("the baseline's verdict was ", Name(before.verdict))};
}

// Classifies a failure of a case that the baseline did not run, by whether a
// known issue explains it.
Classification ByWaiver(const FailureJudge& judge, const CaseFailure& failure,
                        const std::string& plan) {
  const KnownIssue* issue =
      WaiverOn(judge.environment, judge.issues, judge, failure.diagnosis, plan);
  // When there is a baseline, a known issue does not excuse one of the user's
  // own cases. Only the baseline can show that the case was wrong before.
  const bool may_waive =
      judge.baseline == nullptr || judge.now.origin != Origin::kUser;
  if (issue != nullptr && may_waive)
    return {Change::kKnown, "known issue " + issue->id};
  if (judge.baseline != nullptr && judge.now.observed &&
      judge.before == nullptr)
    return {Change::kNew, "the program did not run this graph on the baseline"};
  if (issue != nullptr && judge.before == nullptr)
    return {Change::kUndecidable,
            absl::StrCat("it fails with the known issue ", issue->id,
                         ", and the saved baseline lacks the case; save the "
                         "baseline again")};
  if (judge.before != nullptr) return NewByVerdictOf(*judge.before);
  return {Change::kNew,
          absl::StrCat("no known issue was seen to fail so on this version",
                       plan.empty() ? "" : ", with ", EngineOf(plan))};
}

// Returns a plan that the program uses, that passed on the baseline and that
// the candidate no longer builds, so that the program falls back to the default
// plan. Returns "" if there is no such plan.
std::string LostUsedPlan(const CaseResult& before, const CaseResult& now) {
  std::string lost;
  bool has_another = false;
  for (const std::string& used : now.test_case.used) {
    has_another = has_another || Has(now.passing_plans, used);
    if (Has(before.passing_plans, used) && !now.HasBuilt(used)) lost = used;
  }
  // A program that autotunes need not fall back: it has already tried the
  // default plan, and it still has another plan that passes.
  return has_another && Has(now.test_case.used, now.default_plan.value_or(""))
             ? ""
             : lost;
}

// Returns the plan's harm on the baseline if the plan now fails worse than in
// every like failure there, and nothing otherwise.
std::optional<Harm> MilderHarmBefore(const CaseResult& before,
                                     const CaseFailure& failure,
                                     const std::string& plan) {
  std::optional<Harm> milder;
  const auto now = failure.harms.find(plan);
  for (const CaseFailure& earlier : before.failures) {
    const auto then = earlier.harms.find(plan);
    if (now == failure.harms.end() || then == earlier.harms.end() ||
        !judge::FailAlike(earlier.diagnosis, failure.diagnosis))
      continue;
    if (!now->second.IsWorseThan(then->second)) return std::nullopt;
    milder = then->second;
  }
  return milder;
}

// Returns whether the observed program used results on the baseline that are
// wrong in this way and no less, whatever the name of the plan. Two frontends
// may describe one call differently, so any graph with the same ops, types and
// shapes counts.
bool WasWrongOnBaseline(const FailureJudge& judge, const CaseFailure& failure,
                        const std::string& plan) {
  if (judge.baseline == nullptr || !judge.now.IsKept(plan)) return false;
  const std::string graph = importer::DescribeGraph(judge.now.test_case.graph);
  for (const CaseResult& before : judge.baseline->cases) {
    const bool is_alike =
        judge.before != nullptr
            ? &before == judge.before
            : importer::DescribeGraph(before.test_case.graph) == graph;
    if (!is_alike || !before.observed) continue;
    for (const auto& [kept, runs] : before.observed->kept) {
      const CaseFailure* earlier = before.FailureOf(kept, failure.diagnosis);
      if (earlier != nullptr &&
          !failure.harms.at(plan).IsWorseThan(earlier->harms.at(kept)))
        return true;
    }
  }
  return false;
}

// Classifies a plan of an observed program that is wrong on both libraries, and
// whose results the program did not use on the baseline.
Classification ByObservedUse(const FailureJudge& judge,
                             const judge::Diagnosis& diagnosis,
                             const std::string& plan) {
  if (!judge.now.IsKept(plan))
    return {Change::kKnown,
            "it fails on the baseline too, and the autotuner only tried it"};
  // Which of its candidates an autotuner keeps is partly chance.
  if (judge::IsSlightMismatch(diagnosis) &&
      HasEngineOf(judge.before->test_case.used, plan) &&
      !judge.before->observed->kept.empty())
    return {Change::kKnown,
            "it errs as slightly on the baseline, where the autotuner tried it "
            "too"};
  return {Change::kNew,
          absl::StrCat("plan ", plan,
                       " was wrong already, and the program now uses it")};
}

// Classifies a plan that is wrong on both libraries. The failure is new if
// programs run that plan only on the candidate, as when it has become the
// default. Which release a case was captured on plays no part.
Classification ByExposure(const FailureJudge& judge,
                          const judge::Diagnosis& diagnosis,
                          const std::string& plan) {
  const CaseResult& before = *judge.before;
  if (judge.now.observed && before.observed)
    return ByObservedUse(judge, diagnosis, plan);
  const Case& test_case = judge.now.test_case;
  const std::string& version = judge.baseline->environment.cudnn;
  const bool is_default = plan == judge.now.default_plan;
  if (const std::string lost = LostUsedPlan(before, judge.now);
      is_default && !lost.empty())
    return {Change::kNew,
            absl::StrCat("the program's plan ", lost,
                         " is gone, and it falls to the default plan ", plan,
                         ", which is wrong")};
  // A program that ran several plans autotunes, and takes no default. A legacy
  // call names its plan.
  const bool autotunes = test_case.used.size() > 1;
  const bool takes_default = judge.now.FallsBackToDefault() && !autotunes;
  // A saved baseline has the plans that the program used at that time.
  if (!autotunes && Has(test_case.used, plan) &&
      !Has(before.test_case.used, plan) && !is_default)
    return {Change::kNew,
            absl::StrCat("plan ", plan,
                         " was wrong already, and is now used by the program")};
  // If the baseline does not name its default plan, that plan is known to have
  // been wrong only if no plan passed, or if both libraries are the same
  // release.
  const bool default_was_wrong =
      before.default_plan
          ? before.FailureOf(*before.default_plan, diagnosis) != nullptr
          : before.passing_plans.empty() ||
                (is_default && version == judge.environment.cudnn);
  if (default_was_wrong || !is_default || !takes_default)
    return {Change::kKnown, "it fails on the baseline too"};
  if (!before.default_plan)
    return {Change::kUndecidable,
            absl::StrCat("the default plan ", plan,
                         " is wrong, and the baseline is too old to say "
                         "whether its own was; save it again")};
  return {Change::kNew,
          absl::StrCat("plan ", plan,
                       " was wrong already, and is now the default")};
}

// Returns 0 for errors the size of rounding, 1 for an error that is reported to
// the program, and 2 for wrong results and for failures that end the program.
int SeverityOf(Verdict verdict, bool is_slight) {
  if (is_slight || verdict == Verdict::kNondeterministic) return 0;
  return IsWrongKernel(verdict) || IsFatal(verdict) ? 2 : 1;
}

int SeverityOf(const CaseFailure& failure, const std::string& plan) {
  const auto harm = failure.harms.find(plan);
  return harm == failure.harms.end()
             ? SeverityOf(failure.diagnosis.verdict,
                          judge::IsSlightMismatch(failure.diagnosis))
             : SeverityOf(harm->second.verdict, harm->second.is_slight);
}

bool StillFails(const CaseResult& now, const std::string& plan) {
  return std::ranges::any_of(now.failures, [&](const CaseFailure& failure) {
    return HasEngineOf(failure.plans, plan);
  });
}

// Returns whether one known issue fits the failure on each of the two releases.
bool ShareKnownIssue(const FailureJudge& judge, const judge::Failure& then,
                     const judge::Failure& now) {
  const auto id_of = [](const match::Candidate& candidate) {
    return candidate.issue->id;
  };
  const std::vector<match::Candidate> earlier =
      judge.baseline_issues.CandidatesFor(match::Fingerprint(then));
  const std::vector<match::Candidate> later =
      judge.issues.CandidatesFor(match::Fingerprint(now));
  return std::ranges::find_first_of(earlier, later, {}, id_of, id_of) !=
         earlier.end();
}

// Returns whether the graph failed as badly on the baseline, under the name of
// another plan or at another site. A failure that joins an old one which goes
// on is a second bug, unless one known issue fits both or no plan was right.
bool FailedUnderAnotherName(const FailureJudge& judge,
                            const CaseFailure& failure,
                            const std::string& plan) {
  const CaseResult& before = *judge.before;
  const bool default_was_wrong =
      before.passing_plans.empty() ||
      (!before.default_plan.value_or("").empty() &&
       !Has(before.passing_plans, *before.default_plan));
  if ((plan.empty() || plan == judge.now.default_plan) && !default_was_wrong)
    return false;
  bool is_old = false;
  bool engine_failed = false;
  for (const CaseFailure& earlier : before.failures) {
    engine_failed = engine_failed || HasEngineOf(earlier.plans, plan);
    for (const std::string& old_plan : earlier.PlansOrPlanning()) {
      is_old = is_old ||
               (SeverityOf(earlier, old_plan) >= SeverityOf(failure, plan) &&
                (before.passing_plans.empty() ||
                 EngineOf(old_plan) == EngineOf(plan) ||
                 (judge::FailAlike(earlier.diagnosis, failure.diagnosis) &&
                  !StillFails(judge.now, old_plan)) ||
                 ShareKnownIssue(
                     judge, before.AsFailure(earlier.diagnosis, {old_plan}),
                     judge.now.AsFailure(failure.diagnosis, {plan}))));
    }
  }
  return is_old && (engine_failed || !HasEngineOf(before.passing_plans, plan));
}

// Classifies a failure of a case that the baseline ran too.
Classification ByBaseline(const FailureJudge& judge, const CaseFailure& failure,
                          const std::string& plan) {
  const CaseResult& before = *judge.before;
  const CaseFailure* earlier = before.FailureOf(plan, failure.diagnosis);
  // A program can choose any plan, so each counts for the user's own cases.
  const bool is_no_news = judge.now.origin != Origin::kUser &&
                          FailedUnderAnotherName(judge, failure, plan);
  if (plan.empty())
    return earlier == nullptr && !is_no_news
               ? NewByVerdictOf(before)
               : Classification{Change::kKnown, "it fails on the baseline too"};
  const bool engine_failed =
      std::ranges::any_of(before.failures, [&](const CaseFailure& other) {
        return judge::FailAlike(other.diagnosis, failure.diagnosis) &&
               HasEngineOf(other.plans, plan);
      });
  if (Has(before.passing_plans, plan)) {
    if (earlier != nullptr &&
        (failure.ComesAndGoes() ||
         failure.diagnosis.verdict == Verdict::kNondeterministic))
      return ByExposure(judge, failure.diagnosis, plan);
    return {Change::kNew,
            absl::StrCat("plan ", plan, " passed on the baseline")};
  }
  if (const std::optional<Harm> milder =
          MilderHarmBefore(before, failure, plan))
    return {Change::kNew, absl::StrCat("plan ", plan, " has got worse: from ",
                                       milder->ToString(), " to ",
                                       failure.harms.at(plan).ToString())};
  if (is_no_news && earlier == nullptr)
    return {Change::kKnown, "the graph fails as badly on the baseline"};
  // If no plan of an engine passed on the baseline, a like failure of that
  // engine with other knobs is the same.
  if (earlier != nullptr ||
      (engine_failed && !HasEngineOf(before.passing_plans, plan)))
    return ByExposure(judge, failure.diagnosis, plan);
  // A baseline that lists only the plans it executed has no record of those
  // that failed to compile, and neither has one that compiled nothing.
  if (failure.diagnosis.verdict == Verdict::kCompileError &&
      (!before.unexecuted_plans || !before.all_compiled))
    return {Change::kKnown, "the baseline did not run that plan either"};
  if (before.failures.empty()) return NewByVerdictOf(before);
  return {Change::kNew,
          absl::StrCat("plan ", plan, " did not fail so on the baseline")};
}

// Returns evidence that the baseline also has a flaky failure, or nothing. The
// baseline's single run of this case may have missed the failure by chance.
std::optional<std::string> WhyBaselineHasItToo(const FailureJudge& judge,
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
      // An engine that sums in no fixed order can give equal results twice by
      // chance, so its nondeterminism on any case of these families counts.
      const bool varies_too =
          earlier.diagnosis.verdict == Verdict::kNondeterministic &&
          judge::FailAlike(earlier.diagnosis, failure.diagnosis) &&
          FamiliesOf(other.test_case.graph) == families;
      if (varies_too ||
          earlier.diagnosis.signature == failure.diagnosis.signature)
        return "the baseline fails so on " + other.name;
    }
  }
  return std::nullopt;
}

}  // namespace

Classification FailureJudge::Classify(const CaseFailure& failure,
                                      const std::string& plan) const {
  // If the baseline ran the case, it alone decides, and known issues excuse
  // nothing.
  Classification classification =
      WasWrongOnBaseline(*this, failure, plan)
          ? Classification{Change::kKnown,
                           "the program's plan on the baseline fails so too"}
      : before == nullptr || IsDeclined(before->verdict)
          ? ByWaiver(*this, failure, plan)
          : ByBaseline(*this, failure, plan);
  if (!failure.ComesAndGoes()) return classification;
  if (classification.first == Change::kNew && now.origin != Origin::kUser) {
    if (std::optional<std::string> shown =
            WhyBaselineHasItToo(*this, failure, plan))
      classification = {Change::kKnown, *shown};
    // What an earlier case left in the worker may be to blame.
    if (plan == judge::kWholeBatch && failure.shown == 1)
      classification = {Change::kKnown, "no plan shows it alone"};
  }
  return {classification.first == Change::kKnown ? Change::kFlaky
                                                 : classification.first,
          absl::StrCat("it failed in ", failure.shown, " of ", failure.tried,
                       " runs; ", classification.second)};
}

}  // namespace tensorsift::gate
