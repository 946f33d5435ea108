// Implements the greedy search of the reducer: it tries each simplifier's
// candidates in turn, and keeps any that still fails.

#include "fuzz/reduce/reducer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/match/known_bugs.h"
#include "fuzz/match/trigger_kind.h"
#include "fuzz/system/clock.h"
#include "oracle/random.h"

namespace tensorsift::reduce {

namespace {

// Returns the traits of `wanted` that are not in `present`.
std::vector<std::string> MissingTraits(
    std::vector<std::string> wanted, const std::vector<std::string>& present) {
  for (const std::string& trait : present) std::erase(wanted, trait);
  return wanted;
}

ReductionStrategy ReductionStrategyFor(const judge::Failure& failure) {
  if (failure.diagnosis.library == Library::kMlir)
    return MlirReductionStrategy();
  return {{SimplifyUsage, SimplifyLegacyCall, DropOps, SimplifyData,
           SimplifyLayouts, SimplifyOps, SimplifyLengths, SimplifyTypes,
           SimplifyRank},
          ShrinkSizes};
}

uint64_t HashOf(const Case& test_case) {
  return oracle::StableHash(
      FormatCase({.graph = test_case.graph, .data = test_case.data}));
}

bool FailsInPlanning(const judge::Failure& failure) {
  return failure.engines.empty() &&
         failure.diagnosis.verdict != Verdict::kAcceptedInvalid;
}

// Whether a maintainer could put the failure down to rounding. An exact result
// that is off by 1 or more leaves no such doubt, however large it is.
bool IsDoubtful(const judge::Diagnosis& diagnosis) {
  return judge::IsSlightMismatch(diagnosis) &&
         std::ranges::none_of(
             diagnosis.wrong.first, [](const oracle::WrongElement& element) {
               return element.expected.exact() &&
                      std::abs(element.actual - element.expected.value) >= 1;
             });
}

ReductionWatcher::Listener& ThreadListener() {
  thread_local ReductionWatcher::Listener listener;
  return listener;
}

// Returns one more than the number of times that the largest tensor can be
// halved. Progress in shrinking is measured by this.
double HalvingsLeft(const Graph& graph) {
  double most = 0;
  for (const Tensor& tensor : graph.tensors) {
    double halvings = 0;
    for (int64_t size : tensor.dim)
      halvings += std::log2(std::max<int64_t>(size, 1));
    most = std::max(most, halvings);
  }
  return most + 1;
}

}  // namespace

ReductionWatcher::ReductionWatcher(Listener listener)
    : outer_(std::exchange(ThreadListener(), std::move(listener))) {}

ReductionWatcher::~ReductionWatcher() { ThreadListener() = std::move(outer_); }

bool IsMoreDoubtful(const judge::Diagnosis& candidate,
                    const judge::Diagnosis& current) {
  constexpr int64_t kConvincingCount = 3;
  return IsDoubtful(candidate) &&
         (!IsDoubtful(current) ||
          candidate.wrong.count <
              std::min(current.wrong.count, kConvincingCount));
}

judge::PlanChoice PlansLike(const judge::Failure& failure) {
  return {FailsInPlanning(failure) ? judge::PlanChoice::Kind::kNone
                                   : judge::PlanChoice::Kind::kEngines,
          failure.failing.run.plan, failure.engines};
}

bool ShowsBugIsGone(const judge::Outcome& outcome,
                    const judge::Failure& failure) {
  // Without a GPU, compiling is as far as a plan can get.
  const bool compiles = outcome.verdict == Verdict::kPlanned &&
                        !outcome.plans.empty() && outcome.all_compiled();
  return outcome.verdict == Verdict::kPass ||
         (compiles && failure.diagnosis.verdict == Verdict::kCompileError) ||
         (!judge::LibrarySpecOf(failure).has_heuristics &&
          outcome.verdict == Verdict::kPlanned) ||
         (FailsInPlanning(failure) &&
          (outcome.verdict == Verdict::kPlanned ||
           outcome.verdict == Verdict::kUnsupported));
}

std::optional<judge::Failure> FindRepeat(const Case& test_case,
                                         const judge::Outcome& outcome,
                                         const judge::Failure& earlier) {
  const auto is_gross = [&](const judge::Diagnosis& diagnosis) {
    return judge::FailAlike(diagnosis, earlier.diagnosis) &&
           !judge::IsSlightMismatch(diagnosis);
  };
  // A plan that only rounds badly must not stand for those that are grossly
  // wrong, or the finding would turn into another bug.
  judge::Outcome alike = outcome;
  const bool has_left_out =
      is_gross(earlier.diagnosis) &&
      std::ranges::any_of(outcome.plans, is_gross) &&
      std::erase_if(alike.plans, judge::IsSlightMismatch) > 0;
  for (const judge::Failure& failure : judge::FailuresOf(test_case, alike)) {
    if (judge::FailAlike(failure.diagnosis, earlier.diagnosis))
      return has_left_out ? match::OnEngines(failure, failure.engines)
                          : failure;
  }
  return std::nullopt;
}

Reducer::Reducer(Prober& prober, judge::Failure failure, absl::Time deadline)
    : prober_(&prober),
      failure_(std::move(failure)),
      start_(sys::MonotonicNow()),
      deadline_(deadline) {}

absl::Status Reducer::DropTraits() {
  const std::vector<Simplifier> simplifiers =
      ReductionStrategyFor(failure_).simplifiers;
  tried_ = {HashOf(failure_.failing)};
  neighbours_.clear();
  step_ = ReductionWatcher::Step::kDropTraits;
  share_done_ = 0;
  for (bool simpler = true; simpler;) {
    simpler = false;
    // Passes repeat until one changes nothing, so their number is unknown. For
    // the estimate of progress, each pass is taken to do this share of the
    // remaining work.
    constexpr double kShareDonePerPass = 0.7;
    const double gain = (1 - share_done_) * kShareDonePerPass /
                        static_cast<double>(simplifiers.size());
    for (Simplifier simplifier : simplifiers) {
      TS_ASSIGN_OR_RETURN(const bool applied, Apply(simplifier));
      simpler = simpler || applied;
      share_done_ += gain;
    }
  }
  return absl::OkStatus();
}

absl::Status Reducer::Shrink() {
  const Simplifier shrink = ReductionStrategyFor(failure_).shrink;
  absl::StatusOr<bool> smaller = shrink != nullptr;
  step_ = ReductionWatcher::Step::kShrink;
  share_done_ = 0;
  while (smaller.value_or(false)) smaller = Apply(shrink);
  return smaller.status();
}

absl::StatusOr<bool> Reducer::Apply(Simplifier simplifier) {
  bool simpler = false;
  Candidates candidates = simplifier(failure_.failing);
  // After each success the list of candidates is made anew. Shrinking resumes
  // near where it was, because a size that just failed to help seldom helps a
  // moment later.
  for (size_t next = 0; next < candidates.size();) {
    ran_out_of_time_ = sys::MonotonicNow() >= deadline_;
    if (ran_out_of_time_) break;
    const double halvings = HalvingsLeft(failure_.failing.graph);
    TS_ASSIGN_OR_RETURN(const bool taken, Try(candidates[next]));
    if (!taken) {
      ++next;
      continue;
    }
    simpler = true;
    if (simplifier == ShrinkSizes)
      share_done_ = 1 - (1 - share_done_) *
                            HalvingsLeft(failure_.failing.graph) / halvings;
    candidates = simplifier(failure_.failing);
    next = simplifier == ShrinkSizes ? next - std::min<size_t>(next, 2) : 0;
  }
  return simpler;
}

void Reducer::ReportProgress() const {
  if (!ThreadListener()) return;
  const double time_spent =
      absl::FDivDuration(sys::MonotonicNow() - start_, deadline_ - start_);
  ThreadListener()(step_, std::max(share_done_, time_spent));
}

bool Reducer::IsWorthTrying(const Case& candidate) const {
  const Topology now(failure_.failing.graph);
  const Topology next(candidate.graph);
  const MaybeViolation violation_now = FindViolation(now);
  const MaybeViolation violation_next = FindViolation(next);
  if (const auto library_filter =
          ReductionStrategyFor(failure_).is_worth_trying) {
    if (const auto answer = library_filter(failure_, candidate.graph))
      return *answer;
  }
  // An invalid graph may only replace one that violates the same constraint. A
  // valid graph may replace an invalid one that crashes, as that makes a better
  // finding.
  if (violation_next)
    return violation_now && violation_now->rule == violation_next->rule &&
           violation_next->visible_to_library;
  if (violation_now) return failure_.diagnosis.verdict == Verdict::kCrash;
  if (MayNeverFinish(next) && !MayNeverFinish(now)) return false;
  // Unusual strides on a further operand could lead the reduction to another
  // bug.
  if (!std::ranges::includes(match::OperandStrideTraitsOf(now),
                             match::OperandStrideTraitsOf(next)))
    return false;
  std::vector<std::string> gained =
      MissingTraits(NotableTraitsOf(next), NotableTraitsOf(now));
  // A few new traits are allowed, because they follow from dropping an op, an
  // axis or a CUDA graph's update, which is itself a simplification.
  const bool fewer_ops =
      candidate.graph.ops.size() < failure_.failing.graph.ops.size();
  std::erase_if(gained, [&](const std::string& name) {
    const Trait& trait = *FindTrait(name);
    return trait.kind() == "rank" || trait.id == "launch:populate" ||
           (fewer_ops && trait.id == "several_outputs");
  });
  return gained.empty();
}

absl::StatusOr<bool> Reducer::Try(const Case& candidate) {
  if (!tried_.insert(HashOf(candidate)).second || !IsWorthTrying(candidate))
    return false;
  ReportProgress();
  const judge::Outcome outcome =
      prober_->RunFreshIfNeeded(candidate, PlansLike(failure_));
  TS_RETURN_IF_ERROR(HarnessStatusOf(outcome));

  if (std::optional<judge::Failure> repeat =
          FindRepeat(candidate, outcome, failure_)) {
    if (IsMoreDoubtful(repeat->diagnosis, failure_.diagnosis)) return false;
    repeat->engines = failure_.engines;
    failure_ = *std::move(repeat);
    neighbours_.clear();
    return true;
  }
  const Topology now(failure_.failing.graph);
  if (ShowsBugIsGone(outcome, failure_) && !FindViolation(now)) {
    Neighbour& neighbour = neighbours_.emplace_back(Neighbour{
        candidate,
        MissingTraits(TraitsOf(now), TraitsOf(Topology(candidate.graph)))});
    // The neighbour names the plan that passed, since other engines may have
    // bugs of their own.
    const auto passed = std::ranges::find(outcome.plans, Verdict::kPass,
                                          &judge::PlanOutcome::verdict);
    neighbour.passing.run = {passed == outcome.plans.end() ? "" : passed->name};
    if (candidate.data.pattern != failure_.failing.data.pattern)
      neighbour.lacks.push_back(
          "data pattern " + std::string(Name(failure_.failing.data.pattern)));
  }
  return false;
}

}  // namespace tensorsift::reduce
