#include "fuzz/gate/decision.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "fuzz/gate/dropout_twins.h"
#include "fuzz/gate/timing_run.h"

namespace tensorsift {

namespace {

bool HasGpu(const GateRun& run) { return !run.results.environment.gpu.empty(); }

bool IsChecked(const GateRun& run, const CaseResult& result) {
  return IsFinding(result.verdict) ||
         result.verdict == (HasGpu(run) ? Verdict::kPass : Verdict::kPlanned);
}

// The number of its plans then follows the names, not the library.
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

// What keeps a gate from being green although nothing is known to be worse.
class Gaps {
 public:
  explicit Gaps(const GateRun& run)
      : run_(run), earlier_(run.baseline_or_null()), twins_(run.results) {}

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

  void FindLessThanBaseline() {
    int64_t cases_before = 0;
    int64_t plans_before = 0;
    int64_t plans_now = 0;
    std::vector<const CaseResult*> lost;
    std::vector<const CaseResult*> thinned;
    for (const CaseResult& now : run_.results.cases) {
      const CaseResult* before = earlier_.Find(now);
      if (before == nullptr || !IsChecked(run_, *before)) continue;
      ++cases_before;
      if (!IsChecked(run_, now)) lost.push_back(&now);
      if (NamesItsPlans(now) || NamesItsPlans(*before)) continue;
      plans_before += CheckedPlans(*before);
      plans_now += CheckedPlans(now);
      if (2 * CheckedPlans(now) < CheckedPlans(*before))
        thinned.push_back(&now);
    }
    if (10 * std::ssize(lost) > cases_before) {
      for (const CaseResult* now : lost)
        Add(*now, now->reason,
            MuchLess(cases_before - std::ssize(lost), cases_before, "cases"));
    }
    if (2 * plans_now < plans_before) {
      for (const CaseResult* now : thinned)
        Add(*now,
            absl::StrCat("it was checked on ", CheckedPlans(*now),
                         " plans, and the baseline on ",
                         CheckedPlans(*earlier_.Find(*now))),
            MuchLess(plans_now, plans_before, "plans"));
    }
    FindOwnCasesNotGiven();
  }

  void FindInCoverage() {
    const Coverage& coverage = run_.coverage;
    if (coverage.left_out.empty() || coverage.allows_unchecked ||
        !reason_.empty())
      return;
    reason_ =
        "part of what the program does in cuDNN was left out of its cases; "
        "--allow-unchecked accepts that";
  }

  void FindInTimes(const Performance& performance) {
    constexpr const char* kWhy =
        "--max-slowdown could not be judged for some cases";
    std::set<size_t> timed;
    for (const PlanPair& pair : performance.timed) {
      timed.insert(pair.index);
      if (pair.IsSlowerBy(*run_.max_slowdown) &&
          pair.Slowdown() <= pair.Noise())
        Add(run_.results.cases[pair.index],
            "its times are too noisy: " + DescribeTimes(pair), kWhy);
    }
    for (size_t index = 0; index < run_.results.cases.size(); ++index) {
      const CaseResult& now = run_.results.cases[index];
      if (now.origin == Origin::kUser && IsToBeTimed(now) &&
          !twins_.IsTwin(now) && !timed.contains(index))
        Add(now, "it has no time here, or none on the baseline", kWhy);
    }
    if (timed.empty() && !run_.is_shard && reason_.empty())
      reason_ =
          "--max-slowdown has no times to compare; the baseline may be older "
          "than them, or lack a case of real size";
  }

 private:
  static std::string MuchLess(int64_t now, int64_t before, const char* what) {
    return absl::StrFormat(
        "much less was checked than on the baseline: %d of its %d %s", now,
        before, what);
  }

  void Add(const CaseResult& result, const std::string& gap,
           const std::string& reason) {
    if (reason_.empty()) reason_ = reason;
    if (listed_.insert(&result).second)
      not_run_.push_back({result.name, result.origin, result.verdict, gap});
  }

  std::string GapIn(const CaseResult& now) const {
    if (now.runs == 0 && now.failures.empty()) return now.reason;
    // Its twin answers for it, and may lie in another shard.
    const bool has_twin = twins_.TwinOf(now) != nullptr ||
                          (run_.is_shard && DropoutTwins::NeedsTwin(now));
    if (now.verdict == Verdict::kInconclusive && !has_twin) return now.reason;
    if (!now.inconclusive_plans.empty() && !has_twin)
      return absl::StrCat("plan ", now.inconclusive_plans.front(),
                          " was inconclusive");
    // Others ask for more workspace than the GPU has, and no program can run
    // them.
    const CaseResult* before = earlier_.Find(now);
    for (const std::string& plan : now.unexecuted_plans) {
      if (now.WouldRun(plan) ||
          (before != nullptr &&
           std::ranges::count(before->passing_plans, plan) > 0))
        return absl::StrCat("plan ", plan, " was not executed");
    }
    return "";
  }

  // A folder that has lost a case must not pass for the whole model.
  void FindOwnCasesNotGiven() {
    const ResultIndex given(&run_.results);
    for (const CaseResult& before : run_.baseline->cases) {
      if (before.origin == Origin::kUser && given.Find(before) == nullptr)
        Add(before, "the baseline has it, and it was not given to this run",
            "some of the baseline's own cases were not given; give them, or "
            "save the baseline again");
    }
  }

  const GateRun& run_;
  const ResultIndex earlier_;
  const DropoutTwins twins_;
  std::vector<NotRun> not_run_;
  std::set<const CaseResult*> listed_;
  std::string reason_;
};

// A dropout case that is inconclusive is checked through its twin.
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
    if ((diff.change == Change::kKnown || diff.change == Change::kFlaky) &&
        run.results.cases[diff.index].origin == Origin::kUser)
      wrong.insert(diff.index);
  }
  return std::ssize(wrong);
}

// Empty if nothing has got worse.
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
  return absl::StrJoin(counts, "; ");
}

}  // namespace

absl::Status CheckConclusive(const GateRun& run) {
  // The generated suite gets about half; much less means that cuDNN lacks a
  // part.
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
  const auto exercised =
      std::ranges::count_if(
          cases,
          [&](const CaseResult& result) { return IsChecked(run, result); }) +
      std::ranges::count(run.diffs, Change::kLostSupport, &CaseDiff::change);
  if (exercised == 0 || exercised * kCasesPerExercised < std::ssize(cases)) {
    return absl::InternalError(absl::StrCat(
        "too few cases were ",
        HasGpu(run) ? "executed and checked: " : "planned: ", exercised, " of ",
        cases.size()));
  }
  const ResultIndex earlier(run.baseline_or_null());
  if (run.baseline &&
      std::ranges::none_of(cases, [&](const CaseResult& result) {
        return earlier.Find(result) != nullptr;
      }))
    return absl::InternalError("the baseline has none of these cases");
  return absl::OkStatus();
}

Decision Decide(const GateRun& run) {
  Decision decision;
  if (run.baseline)
    decision.performance =
        ComparePerformance(run.results, *run.baseline, run.max_slowdown);
  for (const PlanPair& pair : decision.performance.slower) {
    if (run.max_slowdown && pair.IsSlowerBy(*run.max_slowdown))
      decision.too_slow.push_back(pair);
  }
  for (const PlanPair& pair : decision.performance.more_memory) {
    if (run.max_slowdown && pair.NeedsMoreMemoryBy(*run.max_slowdown))
      decision.too_large.push_back(pair);
  }
  Gaps gaps(run);
  gaps.FindInOwnCases();
  gaps.FindInDiffs();
  if (run.baseline && !run.is_shard) gaps.FindLessThanBaseline();
  if (run.max_slowdown) gaps.FindInTimes(decision.performance);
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

}  // namespace tensorsift
