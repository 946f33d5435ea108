// Finds the regressions that make a gate red, and the gaps in checking that
// make it undecided.

#include "fuzz/gate/decision.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "fuzz/gate/mask_dump_cases.h"
#include "fuzz/gate/timing_run.h"

namespace tensorsift::gate {

namespace {

bool HasGpu(const GateRun& run) { return !run.results.environment.gpu.empty(); }

bool IsChecked(const GateRun& run, const CaseResult& result) {
  return IsFinding(result.verdict) ||
         result.verdict == (HasGpu(run) ? Verdict::kPass : Verdict::kPlanned);
}

// Whether the case runs a list of plans. The number of plans that it checks
// then depends on that list, and not on what the library offers.
bool NamesItsPlans(const CaseResult& result) {
  return result.plans ? result.plans != GatePlans::kAll
                      : !result.test_case.run.plan.empty();
}

int64_t CheckedPlans(const CaseResult& result) {
  int64_t plans = std::ssize(result.passing_plans);
  for (const CaseFailure& failure : result.failures)
    plans += std::ssize(failure.plans);
  return plans;
}

// Collects the gaps in checking that keep a gate from being green even when
// nothing is known to be worse. The first gap gives the gate's reason.
class GapFinder {
 public:
  explicit GapFinder(const GateRun& run)
      : run_(run),
        earlier_(run.baseline_or_null()),
        mask_dumps_(run.results.cases) {}

  const std::vector<NotRun>& not_run() const { return not_run_; }
  const std::string& reason() const { return reason_; }

  void FindInOwnCases() {
    for (const CaseResult& now : run_.results.cases) {
      if (now.origin != Origin::kUser || !HasGpu(run_)) continue;
      if (const std::string gap = GapIn(now); !gap.empty())
        Add(now, gap,
            "some of your cases were not executed, or were inconclusive");
    }
  }

  void FindInDiffs() {
    for (const CaseDiff& diff : run_.diffs) {
      if (diff.change == Change::kUndecidable)
        Add(run_.results.cases[diff.index], diff.why,
            "the saved baseline cannot say whether some failures are new; save "
            "it again");
    }
  }

  // Finds out whether over a tenth of the cases, or over half of the plans,
  // that were checked on the baseline went unchecked on the candidate.
  void FindLessCheckedThanBaseline() {
    int64_t cases_before = 0;
    int64_t plans_before = 0;
    int64_t plans_now = 0;
    std::vector<const CaseResult*> lost;
    std::vector<const CaseResult*> with_fewer_plans;
    for (const CaseResult& now : run_.results.cases) {
      const CaseResult* before = earlier_.Find(now);
      if (before == nullptr || now.observed || !IsChecked(run_, *before))
        continue;
      ++cases_before;
      if (!IsChecked(run_, now)) lost.push_back(&now);
      if (NamesItsPlans(now) || NamesItsPlans(*before)) continue;
      plans_before += CheckedPlans(*before);
      plans_now += CheckedPlans(now);
      if (2 * CheckedPlans(now) < CheckedPlans(*before))
        with_fewer_plans.push_back(&now);
    }
    if (10 * std::ssize(lost) > cases_before) {
      for (const CaseResult* now : lost)
        Add(*now, now->reason,
            DescribeShortfall(cases_before - std::ssize(lost), cases_before,
                              "cases"));
    }
    if (2 * plans_now < plans_before) {
      for (const CaseResult* now : with_fewer_plans)
        Add(*now,
            absl::StrCat("it was checked on ", CheckedPlans(*now),
                         " plans, and the baseline on ",
                         CheckedPlans(*earlier_.Find(*now))),
            DescribeShortfall(plans_now, plans_before, "plans"));
    }
    FindOwnCasesNotGiven();
  }

  void FindInCoverage() {
    if (!run_.coverage.left_out.empty() && !run_.coverage.allows_unchecked)
      AddReason(
          "part of what the program does in cuDNN was left out of its cases; "
          "--allow-unchecked accepts that");
  }

  void FindInTimes(const Performance& performance) {
    constexpr const char* kWhy =
        "--max-slowdown could not be judged for some cases";
    std::set<size_t> timed;
    for (const PlanPair& pair : performance.timed) {
      timed.insert(pair.index);
      if (run_.results.cases[pair.index].observed) continue;
      if (pair.IsSlowerBy(*run_.max_slowdown) &&
          pair.Slowdown() <= pair.Noise())
        Add(run_.results.cases[pair.index],
            "its times are too noisy: " + DescribeTimes(pair), kWhy);
    }
    for (size_t index = 0; index < run_.results.cases.size(); ++index) {
      const CaseResult& now = run_.results.cases[index];
      if (now.origin == Origin::kUser && !now.observed && IsToBeTimed(now) &&
          !mask_dumps_.IsMaskDump(now) && !timed.contains(index))
        Add(now, "it has no time here, or none on the baseline", kWhy);
    }
    if (timed.empty() && !run_.is_shard && !run_.results.program)
      AddReason(
          "--max-slowdown has no times to compare; the baseline may be older "
          "than them, or lack a case of real size");
  }

  void FindInTotals(const ProgramCost& cost) {
    if (!cost.before || cost.before->untimed_plans + cost.now.untimed_plans > 0)
      AddReason(
          "--max-slowdown could not be judged, because some of the program's "
          "plans have no time");
    if (cost.Slowdown() > *run_.max_slowdown)
      AddReason(
          "--max-slowdown could not be judged, because the times are too "
          "noisy: " +
          DescribeTotal(cost.shared));
  }

 private:
  static std::string DescribeShortfall(int64_t now, int64_t before,
                                       const char* what) {
    return absl::StrFormat(
        "much less was checked than on the baseline: %d of its %d %s", now,
        before, what);
  }

  void AddReason(const std::string& reason) {
    if (reason_.empty()) reason_ = reason;
  }

  void Add(const CaseResult& result, const std::string& gap,
           const std::string& reason) {
    AddReason(reason);
    if (listed_.insert(&result).second)
      not_run_.push_back({result.name, result.origin, result.verdict, gap});
  }

  // Returns why one of the user's cases is not fully checked, or "" if it is.
  std::string GapIn(const CaseResult& now) const {
    // A case that runs only its program's plans may have run none.
    if (now.runs == 0 && now.failures.empty())
      return !now.FallsBackToDefault()
                 ? absl::StrCat("the program's plan ",
                                now.test_case.used.front(),
                                " does not run here: ", now.reason)
                 : now.reason;
    if (const auto missing = now.MissingPlans(); !missing.empty())
      return absl::StrCat("the program's plan ", missing.front(),
                          " does not run here");
    // A dropout case is checked through its mask-dump case, which may be in
    // another shard. A case with the program's values has one with generated
    // data beside it.
    const bool has_stand_in =
        !now.test_case.data.values_file.empty() ||
        mask_dumps_.HasMaskDump(now) ||
        (run_.is_shard && MaskDumpCases::NeedsMaskDump(now));
    if (now.verdict == Verdict::kInconclusive && !has_stand_in)
      return now.reason;
    if (!now.inconclusive_plans.empty() && !has_stand_in)
      return absl::StrCat("plan ", now.inconclusive_plans.front(),
                          " was inconclusive");
    // An unexecuted plan is a gap only if a program would run it or it passed
    // on the baseline. The other unexecuted plans need more workspace than the
    // GPU has, so no program can run them.
    const CaseResult* before = earlier_.Find(now);
    for (const std::string& plan :
         now.unexecuted_plans.value_or(std::vector<std::string>())) {
      if (now.WouldRun(plan) ||
          (before != nullptr &&
           absl::c_linear_search(before->passing_plans, plan)))
        return absl::StrCat("plan ", plan, " was not executed");
    }
    return "";
  }

  // Finds the user's cases that only the baseline has, so that a folder that
  // has lost a case is not taken for the whole program.
  void FindOwnCasesNotGiven() {
    const ResultIndex given(&run_.results);
    for (const CaseResult& before : run_.baseline->cases) {
      if (before.origin == Origin::kUser && !before.observed &&
          given.Find(before) == nullptr)
        Add(before, "the baseline has it, and it was not given to this run",
            "some of the baseline's own cases were not given; give them, or "
            "save the baseline again");
    }
  }

  const GateRun& run_;
  const ResultIndex earlier_;
  const MaskDumpCases mask_dumps_;
  std::vector<NotRun> not_run_;
  std::set<const CaseResult*> listed_;
  std::string reason_;
};

// Counts the program's calls that belong to cases which ran and have no gap. An
// inconclusive dropout case has no gap if it has a mask-dump case.
int64_t CountCheckedCalls(const GateRun& run,
                          const std::vector<NotRun>& not_run) {
  std::map<uint64_t, int64_t> uncounted = run.coverage.calls_by_case;
  int64_t calls = 0;
  for (const CaseResult& result : run.results.cases) {
    if (result.origin == Origin::kUser &&
        result.runs + std::ssize(result.failures) > 0 &&
        std::ranges::count(not_run, result.name, &NotRun::name) == 0)
      calls += std::exchange(uncounted[result.Key()], 0);
  }
  return calls;
}

int64_t CountOwnCasesStillWrong(const GateRun& run) {
  std::set<size_t> wrong;
  for (const CaseDiff& diff : run.diffs) {
    const CaseResult& result = run.results.cases[diff.index];
    if ((diff.change == Change::kKnown || diff.change == Change::kFlaky) &&
        result.origin == Origin::kUser && !IsOnlyTried(result, diff))
      wrong.insert(diff.index);
  }
  return std::ssize(wrong);
}

// Returns the counts of regressions in words, or "" if there are none.
std::string WhyRed(const GateRun& run, const Decision& decision) {
  std::vector<std::string> counts;
  const auto add = [&](const char* what, int64_t count) {
    if (count > 0) counts.push_back(absl::StrCat(what, ": ", count));
  };
  add("new failures",
      std::ranges::count(run.diffs, Change::kNew, &CaseDiff::change));
  add("cases that have lost support",
      std::ranges::count(run.diffs, Change::kLostSupport, &CaseDiff::change));
  add("plans whose time is past --max-slowdown", std::ssize(decision.too_slow));
  add("plans whose workspace is past --max-slowdown",
      std::ssize(decision.too_large));
  for (const std::string& sentence : decision.program_past_limit)
    counts.push_back("the program is past --max-slowdown: " + sentence);
  return absl::StrJoin(counts, "; ");
}

}  // namespace

absl::Status CheckConclusive(const GateRun& run) {
  // At least a quarter of the cases must be checked. About half of the
  // generated suite normally is, and much less means that a part of cuDNN is
  // missing.
  constexpr int kCasesPerExercised = 4;
  const std::vector<CaseResult>& cases = run.results.cases;
  for (const Results* results : {&run.results, run.baseline_or_null()}) {
    if (results == nullptr) continue;
    const auto broken = std::ranges::find(
        results->cases, Verdict::kHarnessError, &CaseResult::verdict);
    if (broken != results->cases.end())
      return absl::InternalError(
          absl::StrCat("the harness failed on ", broken->name, " with cuDNN ",
                       results->environment.cudnn, ": ", broken->reason));
  }
  if (run.is_shard) return absl::OkStatus();
  // A case that has lost support counts, because that makes the gate red.
  int64_t exercised =
      std::ranges::count(run.diffs, Change::kLostSupport, &CaseDiff::change);
  for (const CaseResult& result : cases)
    if (IsChecked(run, result)) ++exercised;
  if (exercised == 0 || exercised * kCasesPerExercised < std::ssize(cases)) {
    return absl::InternalError(absl::StrCat(
        "too few cases were ",
        HasGpu(run) ? "executed and checked: " : "planned: ", exercised, " of ",
        cases.size()));
  }
  const ResultIndex earlier(run.baseline_or_null());
  if (run.baseline && !run.results.program &&
      std::ranges::none_of(cases, [&](const CaseResult& result) {
        return earlier.Find(result) != nullptr;
      }))
    return absl::InternalError("the baseline has none of these cases");
  return absl::OkStatus();
}

Decision Decide(const GateRun& run) {
  Decision decision{.causes = CausesOf(run.diffs, run.results,
                                       run.baseline_or_null(), run.reduced)};
  if (run.baseline)
    decision.performance =
        ComparePerformance(run.results, *run.baseline, run.max_slowdown);
  if (run.results.program) {
    const ProgramCost& cost = decision.program.emplace(
        CostOfProgram(run.results, run.baseline_or_null()));
    decision.performance.total =
        cost.shared.graphs > 0 ? std::optional(cost.shared) : std::nullopt;
    if (run.max_slowdown)
      decision.program_past_limit = cost.PastLimit(*run.max_slowdown);
  }
  const auto has_own_limit = [&](const PlanPair& pair) {
    return run.max_slowdown && !run.results.cases[pair.index].observed;
  };
  for (const PlanPair& pair : decision.performance.slower) {
    if (has_own_limit(pair) && pair.IsSlowerBy(*run.max_slowdown))
      decision.too_slow.push_back(pair);
  }
  for (const PlanPair& pair : decision.performance.more_memory) {
    if (has_own_limit(pair) && pair.NeedsMoreMemoryBy(*run.max_slowdown))
      decision.too_large.push_back(pair);
  }
  GapFinder gaps(run);
  gaps.FindInOwnCases();
  gaps.FindInDiffs();
  if (run.baseline && !run.is_shard) gaps.FindLessCheckedThanBaseline();
  if (run.max_slowdown) gaps.FindInTimes(decision.performance);
  if (run.max_slowdown && decision.program)
    gaps.FindInTotals(*decision.program);
  gaps.FindInCoverage();
  decision.not_run = gaps.not_run();
  decision.checked_calls = CountCheckedCalls(run, decision.not_run);
  decision.own_cases_still_wrong = CountOwnCasesStillWrong(run);

  if (!run.error.ok()) {
    decision.colour = Colour::kUndecided;
    decision.reason = std::string(run.error.message());
  } else if (std::string why = WhyRed(run, decision); !why.empty()) {
    decision.colour = Colour::kRed;
    decision.reason = std::move(why);
  } else if (!gaps.reason().empty()) {
    decision.colour = Colour::kUndecided;
    decision.reason = gaps.reason();
  }
  return decision;
}

}  // namespace tensorsift::gate
