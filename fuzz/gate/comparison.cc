// Finds new, fixed and unchecked cases and lost support, and groups the
// differences by their likely cause.

#include "fuzz/gate/comparison.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <absl/strings/str_cat.h>

#include "engine/graph/family.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/rules/live_issues.h"
#include "fuzz/gate/failure_judge.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/pair_features.h"

namespace tensorsift::gate {

namespace {

// Whether the verdict, reached on a GPU, is neither a pass nor a failure.
bool IsUndecided(Verdict verdict) {
  return verdict == Verdict::kInconclusive || verdict == Verdict::kPlanned;
}

// Whether the library had a plan for the case that did not fail.
bool HadPlan(const CaseResult& result) {
  return result.verdict == Verdict::kPass || IsUndecided(result.verdict) ||
         !result.passing_plans.empty();
}

// Whether the candidate repeated the step that failed on the baseline. Planning
// and a compiler's stages always run again. A failing engine has run again only
// if one of its plans passed on the candidate.
bool RanAgain(const CaseFailure& failure, const CaseResult& now) {
  return !judge::LibrarySpecOf(failure.diagnosis.library).has_heuristics ||
         failure.plans.empty() ||
         std::ranges::any_of(failure.plans, [&](const std::string& plan) {
           return HasEngineOf(now.passing_plans, plan);
         });
}

// Returns the title of a known issue that the failure matches with this
// strength, which says more than a signature, or else the failure's signature.
std::string CauseOf(const judge::Failure& failure,
                    const match::KnownBugs& known, match::Strength least) {
  for (const match::Candidate& candidate :
       known.CandidatesFor(match::Fingerprint(failure))) {
    if (candidate.strength >= least)
      return CauseOfIssue(candidate.issue->id, candidate.issue->title);
  }
  return failure.diagnosis.signature.text;
}

// Returns the name of the family that decides which engines the graph gets.
std::string MainFamilyNameOf(const Graph& graph) {
  const Topology topology(graph);
  return FindViolation(topology)
             ? FamiliesOf(graph)
             : std::string(Name(judge::MainFamilyOf(topology)));
}

// Adds one diff for each kind of change that the failure's plans get.
void CompareFailure(const FailureJudge& judge, size_t index,
                    const CaseFailure& failure, std::vector<CaseDiff>& diffs) {
  const size_t first = diffs.size();
  for (const std::string& plan : failure.PlansOrPlanning()) {
    const auto [change, why] = judge.Classify(failure, plan);
    auto diff = std::ranges::find(diffs.begin() + first, diffs.end(), change,
                                  &CaseDiff::change);
    if (diff == diffs.end())
      diff = diffs.insert(diff, {change, index, failure.diagnosis, "", why});
    if (!plan.empty()) diff->plans.push_back(plan);
  }
  // A new failure that a rule merely fits gets a cause of its own, and with it
  // a reduction.
  for (CaseDiff& diff : diffs | std::views::drop(first))
    diff.cause = CauseOf(judge.now.AsFailure(failure.diagnosis, diff.plans),
                         judge.issues,
                         FailsGate(diff.change) ? match::Strength::kLikely
                                                : match::Strength::kPossible);
}

// Gives each failure that no known issue explains the cause of the simplest
// failure that it is likely a repeat of.
void MergeCauses(const Results& candidate, std::vector<CaseDiff>& diffs) {
  std::multimap<size_t, std::pair<CaseDiff*, match::Fingerprint>> by_size;
  for (CaseDiff& diff : diffs) {
    if (!IsFinding(diff.diagnosis.verdict) ||
        IsAboutBaselineFailure(diff.change))
      continue;
    const match::Fingerprint fingerprint(
        candidate.cases[diff.index].AsFailure(diff.diagnosis, diff.plans));
    if (diff.cause == fingerprint.signature.text)
      by_size.emplace(fingerprint.signature.size(),
                      std::pair(&diff, fingerprint));
  }
  std::vector<std::pair<const CaseDiff*, match::Bug>> heads;
  for (const auto& [size, entry] : by_size) {
    const auto& [diff, fingerprint] = entry;
    const auto head = std::ranges::find_if(heads, [&](const auto& other) {
      return other.first->change == diff->change &&
             match::Compare(fingerprint, other.second).strength >=
                 match::Strength::kLikely;
    });
    if (head == heads.end()) {
      heads.emplace_back(diff, match::Bug{{fingerprint}});
    } else {
      diff->cause = head->first->cause;
    }
  }
}

}  // namespace

std::string CauseOfIssue(const std::string& id, const std::string& title) {
  return absl::StrCat("like ", id, ": ", title);
}

bool IsOnlyTried(const CaseResult& result, const CaseDiff& diff) {
  return result.observed && !diff.plans.empty() &&
         std::ranges::none_of(diff.plans, [&](const std::string& plan) {
           return result.IsKept(plan);
         });
}

std::vector<CaseDiff> CompareResults(const Results& candidate,
                                     const Results* baseline,
                                     const KnownIssues& all_issues) {
  const KnownIssues issues =
      LiveIssuesOn(all_issues, candidate.environment.platform());
  const KnownIssues baseline_issues =
      baseline == nullptr
          ? KnownIssues()
          : LiveIssuesOn(all_issues, baseline->environment.platform());
  const match::KnownBugs known(issues);
  const match::KnownBugs known_on_baseline(baseline_issues);
  const ResultIndex earlier(baseline);
  std::vector<CaseDiff> diffs;
  for (size_t index = 0; index < candidate.cases.size(); ++index) {
    const CaseResult& now = candidate.cases[index];
    const CaseResult* before = earlier.Find(now);
    const FailureJudge judge{now,   candidate.environment, before, baseline,
                             known, known_on_baseline};
    for (const CaseFailure& failure : now.failures)
      CompareFailure(judge, index, failure, diffs);
    if (before == nullptr || now.verdict == Verdict::kHarnessError) continue;
    const auto add_for_whole_case = [&](Change change, const std::string& why) {
      diffs.push_back({change,
                       index,
                       {now.verdict, now.reason},
                       MainFamilyNameOf(now.test_case.graph),
                       why});
    };
    if (!candidate.environment.gpu.empty() && IsUndecided(now.verdict) &&
        !IsWorse(Verdict::kPass, before->verdict) &&
        !IsUndecided(before->verdict)) {
      add_for_whole_case(
          Change::kUnchecked,
          absl::StrCat("the baseline's verdict was ", Name(before->verdict)));
      continue;
    }
    for (const CaseFailure& failure : before->failures) {
      // A case that still has any failure does not count as fixed, because it
      // may merely fail at an earlier step.
      if (now.failures.empty())
        diffs.push_back(
            {RanAgain(failure, now) ? Change::kFixed : Change::kEngineAbsent,
             index, failure.diagnosis,
             CauseOf(now.AsFailure(failure.diagnosis, failure.plans),
                     known_on_baseline, match::Strength::kPossible),
             absl::StrCat("the verdict is now ", Name(now.verdict))});
    }
    // A program that was seen to run a case has not lost support for it.
    if (now.observed) continue;
    if (HadPlan(*before) && IsDeclined(now.verdict)) {
      add_for_whole_case(Change::kLostSupport,
                         "the baseline had a plan for it");
      continue;
    }
    const std::vector<std::string> missing = now.MissingPlans();
    if (const auto lost =
            std::ranges::find_first_of(missing, before->passing_plans);
        lost != missing.end() && now.failures.empty())
      add_for_whole_case(
          Change::kLostSupport,
          absl::StrCat("the baseline ran the program's plan ", *lost,
                       ", and a legacy call has no other to fall back to"));
  }
  MergeCauses(candidate, diffs);
  return diffs;
}

}  // namespace tensorsift::gate
