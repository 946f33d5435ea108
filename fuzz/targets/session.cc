#include "fuzz/targets/session.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "engine/rules/guard.h"
#include "engine/rules/live_issues.h"
#include "fuzz/generate/around.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/generate/policy.h"
#include "fuzz/store/case_report.h"
#include "fuzz/store/known_issue_files.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/crash_site.h"
#include "oracle/random.h"

namespace tensorsift {

namespace {

// libFuzzer finds these by their section, and clears them before each input.
__attribute__((used, retain, section("__libfuzzer_extra_counters"),
               aligned(64))) uint8_t counters[kFeatureCount];  // NOLINT

std::vector<Case> LoadOriginals(const Path& folder) {
  std::vector<Case> originals;
  for (const Path& file : ListFolder(folder).value_or(std::vector<Path>())) {
    Rng rng(1);
    const absl::StatusOr<Case> original =
        ParseCase(ReadFile(file).value_or(""));
    if (!original.ok() || Validate(original->graph) ||
        !ShrinkToFit(rng, *original))
      GiveUp(absl::InvalidArgumentError(
          file.string() +
          " is not a valid case that can be made small enough"));
    originals.push_back(*original);
  }
  if (originals.empty())
    GiveUp(absl::InvalidArgumentError(folder.string() + " holds no cases"));
  return originals;
}

bool Fits(const Case& child, const Aim& aim) {
  const Topology topology(child.graph);
  if (TargetOf(child) == Target::kMlir)
    return Validate(topology).has_value() != aim.documented;
  return Validate(topology) ||
         (IsDocumented(topology) == Documented::kYes) == aim.documented;
}

TimeSpent TimeOfCase(WorkerClient& worker, absl::Duration taken) {
  TimeSpent spent = worker.TakeTimeSpent();
  const double waited = std::reduce(spent.begin(), spent.end());
  // The first worker was started before any case.
  spent[static_cast<size_t>(Activity::kChecking)] +=
      std::max(absl::ToDoubleSeconds(taken) - waited, 0.0);
  return spent;
}

}  // namespace

Session::Session(TargetFlags flags)
    : flags_(std::move(flags)),
      steering_(flags_.focuses, flags_.ledger),
      feedback_(flags_.shared_counts) {
  absl::StatusOr<KnownIssues> issues = LoadKnownIssues(
      flags_.guarded || !flags_.from_scratch, flags_.known_issue_files);
  if (!issues.ok()) GiveUp(issues.status());
  known_issues_ = *std::move(issues);
  if (!flags_.around.empty()) originals_ = LoadOriginals(flags_.around);
  if (!flags_.supervised) return;
  fcntl(kChannelFd, F_SETFD, FD_CLOEXEC);
  supervisor_ = Channel(Descriptor(kChannelFd));
}

void Session::KeepToMlir() {
  only_mlir_ = true;
  steering_ = Steering({Focus::kMma}, flags_.ledger);
}

std::optional<Case> Session::Breed(Rng& rng, absl::string_view input,
                                   std::optional<absl::string_view> mate) {
  if (const std::optional<Aim>& last = steering_.current();
      last && originals_.empty()) {
    while (std::optional<Case> next = feedback_.FollowUp(rng, last->focus)) {
      if (!repeated_.Avoids(*next, cudnn_)(
              feedback_.IsResizing() ? EngineOf(feedback_.PlansFor(*next).name)
                                     : ""))
        return next;
    }
  }
  const Aim aim = steering_.Next();
  if (mate) {
    if (flags_.unguided || !originals_.empty() || aim.focus == Focus::kMma ||
        !rng.Chance(policy::kCrossover))
      return std::nullopt;
    const absl::StatusOr<Case> first = Parse(input);
    if (!first.ok() || !MayCrossInto(first->graph, aim.focus))
      return std::nullopt;
    const absl::StatusOr<Case> second = ParseCase(*mate);
    return second.ok() ? CrossOver(rng, *first, *second, aim.focus)
                       : std::nullopt;
  }
  Case child = Draw(rng, input, aim);
  if (IsKnownToFail(child) && !rng.Chance(policy::kKnownIssueKept))
    child = Draw(rng, input, aim);
  constexpr int kRedraws = 3;
  for (int i = 0; i < kRedraws && repeated_.Avoids(child, cudnn_)(""); ++i)
    child = Draw(rng, input, aim);
  return child;
}

// A parent is most often the case that was just tested.
absl::StatusOr<Case> Session::Parse(absl::string_view text) const {
  return text == last_text_ ? last_case_ : ParseCase(text);
}

bool Session::IsKnownToFail(const Case& test_case) const {
  const Topology topology(test_case.graph);
  // Where only some engines fail, the others are still worth the case.
  return !Validate(topology) &&
         std::ranges::any_of(
             IssuesOf(topology, known_issues_, TargetOf(test_case)),
             [](const KnownIssue* issue) {
               return issue->engines.empty() && !issue->depends_on_data;
             });
}

Case Session::DrawAround(Rng& rng, absl::string_view input) const {
  if (!flags_.unguided && !rng.Chance(policy::kBackToTheOriginal)) {
    if (const absl::StatusOr<Case> parent = Parse(input);
        parent.ok() && IsFitToFuzz(parent->graph))
      return MutateAround(rng, *parent);
  }
  while (true) {
    if (const std::optional<Case> small =
            ShrinkToFit(rng, rng.Among(originals_)))
      return MutateAround(rng, *small);
  }
}

double Session::ChanceToMutate(absl::string_view parent) const {
  if (flags_.unguided) return 0;
  if (!has_gpu_) return policy::kMutation;
  return declined_.contains(StableHash(parent)) ? policy::kMutationOfDeclined
                                                : policy::kMutationOnGpu;
}

Case Session::Draw(Rng& rng, absl::string_view input, const Aim& aim) {
  if (!originals_.empty()) return DrawAround(rng, input);
  if (rng.Chance(ChanceToMutate(input))) {
    if (const absl::StatusOr<Case> parent = Parse(input); parent.ok()) {
      std::optional<Case> child = Mutate(rng, *parent, aim.focus);
      if (child && Fits(*child, aim)) return *std::move(child);
    }
  }
  if (only_mlir_) return GenerateMma(rng, aim.documented);
  const auto draw = [&] { return Generate(rng, aim.focus, aim.documented); };
  return has_gpu_ && !flags_.unguided && aim.focus == Focus::kAttention &&
                 rng.Chance(policy::kLeastTriedAttention)
             ? feedback_.LeastTried(draw)
             : draw();
}

bool Session::MayStopEarly(const Case& test_case,
                           const Environment& environment) const {
  if (!test_case.run.plan.empty()) return false;
  if (only_mlir_) return environment.mlir_source != kStoredKernels;
  return lower_ != nullptr && !test_case.graph.usage.HasRehearsal() &&
         !Validate(test_case.graph) &&
         !(flags_.guarded &&
           IsKnownToFail({.graph = test_case.graph, .target = Target::kCudnn}));
}

PlanChoice Session::PlansFor(const Case& test_case) const {
  // A saved finding names its plan, and must meet it again.
  if (!test_case.run.plan.empty()) return {PlanChoice::Kind::kAll};
  if (flags_.unguided) return {PlanChoice::Kind::kSample};
  PlanChoice choice = feedback_.PlansFor(test_case);
  choice.is_avoided = repeated_.Avoids(test_case, cudnn_);
  return choice;
}

Outcome Session::JudgeLarge(Engine& engine, Case test_case,
                            JudgeOptions options) const {
  const auto plan = [&](Route route) {
    return engine.Plan(test_case.graph, route);
  };
  // Where planning fails, the judge meets that failure again and rules on it.
  const std::vector<PlanOffer> offers =
      options.guard == nullptr
          ? plan(Route::kGraphApi).value_or(std::vector<PlanOffer>())
          : PlanGuarded(Topology(test_case.graph), *options.guard, plan)
                .value_or(GuardedPlans())
                .offers;
  if (!offers.empty())
    test_case.used = feedback_.FurtherPlans(test_case, offers);
  options.plans = {PlanChoice::Kind::kUsed};
  options.vary_data = false;
  return Judge(engine, test_case, options);
}

void Session::OnlyLower(const Graph& graph) {
  const absl::Time began = MonotonicNow();
  const absl::Status status = lower_(graph);
  if (!status.ok() && status.code() != kDeclined) GiveUp(status);
  const absl::Duration taken = MonotonicNow() - began;
  steering_.EndCase(taken);
  time_lowering_ += taken;
  if (flags_.supervised) Send(ToMessage({.only_lowered = true}));
}

int Session::Test(Engine& engine, absl::string_view input,
                  WorkerClient* worker) {
  // libFuzzer will not start until some input has shown coverage.
  counters[0] = 1;
  last_case_ = ParseCase(input);
  last_text_ = std::string(input);
  const absl::StatusOr<Case>& test_case = last_case_;
  if (!test_case.ok()) {
    if (input.size() > 1)
      std::cerr << "Skipped an input that is not a case: "
                << test_case.status().message() << "\n";
    return 0;
  }
  if (flags_.supervised) PrintStackOnCrash();
  cudnn_ = ParseVersion(engine.environment().cudnn).value_or(Version());
  if (!std::exchange(knows_its_library_, true))
    known_issues_ = IssuesOn(known_issues_, engine.environment().platform());
  has_gpu_ = !engine.environment().gpu.empty();
  steering_.BeginCase();
  const bool may_stop = MayStopEarly(*test_case, engine.environment());
  // The later stages cost ten to a hundred times as much, so they get a sixth
  // of these cases' time.
  const bool stops = may_stop && 5 * time_beyond_ > time_lowering_;
  if (stops && !only_mlir_) {
    OnlyLower(test_case->graph);
    return 0;
  }
  const absl::Time began = MonotonicNow();
  const JudgeOptions options = {
      .plans =
          stops ? PlanChoice{PlanChoice::Kind::kNone} : PlansFor(*test_case),
      .guard = flags_.guarded ? &known_issues_ : nullptr,
      .vary_data = !feedback_.IsResizing(),
      .retry_faults_on_plain_buffers = !flags_.supervised,
      .stop_at_first_death = true,
      .heed_warnings = true};
  const bool is_costly = has_gpu_ && test_case->run.plan.empty() &&
                         TargetOf(*test_case) == Target::kCudnn &&
                         IsLarge(test_case->graph);
  const Outcome outcome = is_costly ? JudgeLarge(engine, *test_case, options)
                                    : Judge(engine, *test_case, options);
  const absl::Duration taken = MonotonicNow() - began;
  if (may_stop) (stops ? time_lowering_ : time_beyond_) += taken;
  // A plan that was only planned is still untried.
  const bool learns = !flags_.unguided && has_gpu_;
  steering_.EndCase(taken,
                    learns ? feedback_.Learn(*test_case, outcome, taken) : 0);

  if (learns) repeated_.Learn(*test_case, outcome);
  if (learns && outcome.verdict == Verdict::kUnsupported)
    declined_.insert(StableHash(input));

  CaseReport report = ReportOf(*test_case, outcome);
  for (uint32_t feature : FeaturesOf(*test_case, outcome)) {
    counters[feature] = 1;
    if (!reached_[feature]) report.new_features.push_back(feature);
    reached_[feature] = true;
  }
  if (flags_.supervised) {
    // A sample of the passes goes on to compute-sanitizer.
    constexpr uint64_t kPassesPerSample = 8;
    if (!report.new_features.empty() ||
        test_case->data.seed % kPassesPerSample == 0)
      report.case_text = std::string(input);
    KeepHistory(*test_case, report);
    if (worker != nullptr) {
      report.worker_bytes = worker->peak_bytes();
      const std::optional<Aim>& aim = steering_.current();
      report.focus = aim ? std::string(Name(aim->focus)) : "seeds";
      report.time_spent = TimeOfCase(*worker, taken);
    }
    Send(ToMessage(report));
  } else if (outcome.verdict == Verdict::kHarnessError) {
    GiveUp(absl::InternalError(outcome.reason));
  } else if (IsFinding(outcome.verdict)) {
    std::cerr << "tensorsift: " << Name(outcome.verdict) << ": "
              << outcome.reason << "\nsignature: " << outcome.signature.text
              << "\n"
              << outcome.log << "\n";
    std::abort();
  }
  return 0;
}

void Session::KeepHistory(const Case& test_case, CaseReport& report) {
  constexpr size_t kCasesKept = 8;
  for (Failure& failure : report.failures) {
    if (signatures_.insert(failure.diagnosis.signature.text).second)
      failure.failing.run.before.assign(history_.begin(), history_.end());
  }
  // These end the worker, and with it whatever earlier cases left behind.
  if (report.verdict <= Verdict::kDeviceFault) {
    history_.clear();
  } else if (!report.engines.empty() && TargetOf(test_case) == Target::kCudnn &&
             !IsLarge(test_case.graph)) {
    // Triage runs these again and again, which a large one would not allow.
    history_.push_back({.graph = test_case.graph, .data = test_case.data});
    if (history_.size() > kCasesKept) history_.pop_front();
  }
}

void Session::Check(const std::function<void()>& check) {
  if (flags_.supervised) PrintStackOnCrash();
  steering_.BeginCase();
  const absl::Time began = MonotonicNow();
  check();
  steering_.EndCase(MonotonicNow() - began);
  if (flags_.supervised) Send({});
}

void Session::Send(const Message& message) {
  if (!supervisor_.Send(message).ok()) _exit(0);
}

void GiveUp(const absl::Status& status) {
  std::cerr << "tensorsift: " << status.message() << "\n";
  _exit(3);
}

}  // namespace tensorsift
