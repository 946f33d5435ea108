// Chooses each next case of a libFuzzer process, judges it, feeds the outcome
// back into coverage and steering, and reports it to the campaign.

#include "fuzz/targets/session.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "engine/rules/guard.h"
#include "engine/rules/live_issues.h"
#include "fuzz/generate/around.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/pair_features.h"
#include "fuzz/store/known_issue_files.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/process.h"
#include "fuzz/worker/crash_site.h"
#include "oracle/random.h"

namespace tensorsift::targets {

namespace {

// The coverage counters. libFuzzer finds them by their section, and clears them
// before each input.
__attribute__((used, retain, section("__libfuzzer_extra_counters"),
               aligned(64))) uint8_t counters[kFeatureCount];  // NOLINT

std::vector<Case> LoadOriginals(const sys::Path& folder) {
  std::vector<Case> originals;
  for (const sys::Path& file :
       sys::ListFolder(folder).value_or(std::vector<sys::Path>())) {
    generate::Rng rng(1);
    const absl::StatusOr<Case> original =
        ParseCase(sys::ReadFile(file).value_or(""));
    if (!original.ok() || FindViolation(original->graph) ||
        !generate::ShrinkToFit(rng, *original))
      ExitWithError(absl::InvalidArgumentError(
          file.string() +
          " is not a valid case that can be made small enough"));
    originals.push_back(*original);
  }
  if (originals.empty())
    ExitWithError(
        absl::InvalidArgumentError(folder.string() + " holds no cases"));
  return originals;
}

// Splits the time that a case took by activity. Time not spent waiting for the
// worker counts as checking.
worker::TimeSpent TimeOfCase(worker::WorkerClient& worker,
                             absl::Duration taken) {
  worker::TimeSpent spent = worker.TakeTimeSpent();
  const double waited = std::reduce(spent.begin(), spent.end());
  // The difference can be negative, because the first worker was started before
  // any case.
  spent[static_cast<size_t>(worker::Activity::kChecking)] +=
      std::max(absl::ToDoubleSeconds(taken) - waited, 0.0);
  return spent;
}

}  // namespace

Session::Session(TargetFlags flags)
    : flags_(std::move(flags)),
      steering_(flags_.focuses, flags_.ledger),
      feedback_(flags_.shared_counts) {
  absl::StatusOr<KnownIssues> issues = store::LoadKnownIssues(
      flags_.guarded || !flags_.from_scratch, flags_.known_issue_files);
  if (!issues.ok()) ExitWithError(issues.status());
  known_issues_ = *std::move(issues);
  if (!flags_.around.empty()) originals_ = LoadOriginals(flags_.around);
  if (!flags_.supervised) return;
  fcntl(sys::kChannelFd, F_SETFD, FD_CLOEXEC);
  supervisor_ = sys::Channel(sys::Descriptor(sys::kChannelFd));
}

void Session::GenerateOnlyMlirCases() {
  only_mlir_ = true;
  steering_ = Steering({generate::Focus::kMma}, flags_.ledger);
}

std::optional<Case> Session::MakeNextCase(
    generate::Rng& rng, absl::string_view input,
    std::optional<absl::string_view> second_input) {
  if (const std::optional<GraphCategory>& last = steering_.current();
      last && originals_.empty()) {
    while (std::optional<Case> next = feedback_.FollowUp(rng, last->focus)) {
      if (!repeated_.Avoids(*next, cudnn_)(
              feedback_.IsResizing() ? EngineOf(feedback_.PlansFor(*next).name)
                                     : ""))
        return next;
    }
  }
  const GraphCategory category = steering_.Next();
  if (second_input) {
    if (flags_.unguided || !originals_.empty() ||
        category.focus == generate::Focus::kMma || !rng.Chance(0.15))
      return std::nullopt;
    const absl::StatusOr<Case> first = Parse(input);
    if (!first.ok() || !generate::MayCrossInto(first->graph, category.focus))
      return std::nullopt;
    const absl::StatusOr<Case> second = ParseCase(*second_input);
    return second.ok()
               ? generate::CrossOver(rng, *first, *second, category.focus)
               : std::nullopt;
  }
  Case child = Draw(rng, input, category);
  // A case with a known issue is mostly redrawn once. Some are kept, because a
  // known issue may hide another bug.
  if (IsKnownToFail(child) && !rng.Chance(0.25))
    child = Draw(rng, input, category);
  constexpr int kRedraws = 3;
  for (int i = 0; i < kRedraws && repeated_.Avoids(child, cudnn_)(""); ++i)
    child = Draw(rng, input, category);
  return child;
}

// Skips parsing for the case that was just tested, which is most often the
// parent.
absl::StatusOr<Case> Session::Parse(absl::string_view text) const {
  return text == last_text_ ? last_case_ : ParseCase(text);
}

bool Session::IsKnownToFail(const Case& test_case) const {
  const Topology topology(test_case.graph);
  // An issue of only some engines does not count, because the case is still
  // worth running on the other engines.
  return !FindViolation(topology) &&
         std::ranges::any_of(
             IssuesMatching(topology, known_issues_, LibraryOf(test_case)),
             [](const KnownIssue* issue) {
               return issue->engines.empty() && !issue->depends_on_data;
             });
}

Case Session::DrawAround(generate::Rng& rng, absl::string_view input) const {
  // Most cases start again from one of the user's graphs, and the rest from an
  // earlier case.
  if (!flags_.unguided && !rng.Chance(0.6)) {
    if (const absl::StatusOr<Case> parent = Parse(input);
        parent.ok() && generate::IsFitToFuzz(parent->graph))
      return generate::MutateAround(rng, *parent);
  }
  while (true) {
    if (const std::optional<Case> small =
            generate::ShrinkToFit(rng, rng.Among(originals_)))
      return generate::MutateAround(rng, *small);
  }
}

double Session::ChanceToMutate(absl::string_view parent) const {
  if (flags_.unguided) return 0;
  if (!has_gpu_) return 0.6;
  // On a GPU, a mutant costs the same compilation as a new graph and reaches
  // less. Most mutants of a graph that cuDNN declined would be declined too.
  return declined_.contains(oracle::StableHash(parent)) ? 0.1 : 0.3;
}

Case Session::Draw(generate::Rng& rng, absl::string_view input,
                   const GraphCategory& category) {
  if (!originals_.empty()) return DrawAround(rng, input);
  if (rng.Chance(ChanceToMutate(input))) {
    if (const absl::StatusOr<Case> parent = Parse(input); parent.ok()) {
      std::optional<Case> child =
          generate::Mutate(rng, *parent, category.focus);
      if (child && generate::FitsSide(*child, category.documented))
        return *std::move(child);
    }
  }
  if (only_mlir_) return generate::GenerateMma(rng, category.documented);
  const auto draw = [&] {
    return generate::Generate(rng, category.focus, category.documented);
  };
  // Most new attention graphs are the least tried of several draws. The others
  // keep the mix that models have.
  return has_gpu_ && !flags_.unguided &&
                 category.focus == generate::Focus::kAttention &&
                 rng.Chance(0.6)
             ? feedback_.LeastTried(draw)
             : draw();
}

bool Session::MayStopAfterLowering(const Case& test_case,
                                   const Environment& environment) const {
  if (!test_case.run.plan.empty()) return false;
  if (only_mlir_) return environment.mlir_source != worker::kStoredKernels;
  return lower_ != nullptr && test_case.graph.api != Api::kLegacy &&
         !test_case.graph.usage.UsesThrowawayGraph() &&
         !FindViolation(test_case.graph) &&
         !(flags_.guarded && IsKnownToFail({.graph = test_case.graph,
                                            .library = Library::kCudnn}));
}

bool Session::IsOnNewEngine(const Case& test_case,
                            absl::string_view plan) const {
  return !flags_.new_engines.empty() &&
         flags_.new_engines.contains(judge::EngineKeyOf(test_case.graph, plan));
}

judge::PlanChoice Session::PlansFor(const Case& test_case) const {
  // A saved finding names its plan, and that plan must run again when the
  // finding is the input.
  if (!test_case.run.plan.empty()) return {judge::PlanChoice::Kind::kAll};
  if (flags_.unguided) return {judge::PlanChoice::Kind::kSample};
  judge::PlanChoice choice = feedback_.PlansFor(test_case);
  choice.is_avoided = repeated_.Avoids(test_case, cudnn_);
  choice.is_favoured = [this, &test_case](absl::string_view engine) {
    return IsOnNewEngine(test_case, engine);
  };
  return choice;
}

judge::Outcome Session::JudgeLarge(Executor& executor, Case test_case,
                                   judge::JudgeOptions options) const {
  const auto plan = [&](Api api) {
    return executor.Plan(test_case.graph, api);
  };
  // A failure of planning is ignored here, because Judge meets it again and
  // gives the verdict.
  const std::vector<PlanOffer> offers =
      options.guard == nullptr
          ? plan(test_case.graph.api).value_or(std::vector<PlanOffer>())
          : PlanGuarded(Topology(test_case.graph), *options.guard, plan)
                .value_or(GuardedPlans())
                .offers;
  if (!offers.empty())
    test_case.used = feedback_.FurtherPlans(test_case, offers);
  options.plans = {judge::PlanChoice::Kind::kUsed};
  options.vary_data = false;
  return Judge(executor, test_case, options);
}

void Session::OnlyLower(const Graph& graph) {
  const absl::Time began = sys::MonotonicNow();
  const absl::Status status = lower_(graph);
  if (!status.ok() && status.code() != kDeclined) ExitWithError(status);
  const absl::Duration taken = sys::MonotonicNow() - began;
  steering_.EndCase(taken);
  time_lowering_ += taken;
  if (flags_.supervised) Send(store::ToMessage({.only_lowered = true}));
}

int Session::Test(Executor& executor, absl::string_view input,
                  worker::WorkerClient* worker) {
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
  if (flags_.supervised) worker::PrintStackOnCrash();
  cudnn_ = ParseVersion(executor.environment().cudnn).value_or(Version());
  if (!std::exchange(issues_are_narrowed_, true))
    known_issues_ =
        LiveIssuesOn(known_issues_, executor.environment().platform());
  has_gpu_ = !executor.environment().gpu.empty();
  steering_.BeginCase();
  const bool may_stop =
      MayStopAfterLowering(*test_case, executor.environment());
  // The stages after lowering cost ten to a hundred times as much, so they get
  // only a sixth of the time of the cases that may stop early.
  const bool stops = may_stop && 5 * time_past_lowering_ > time_lowering_;
  if (stops && !only_mlir_) {
    OnlyLower(test_case->graph);
    return 0;
  }
  const absl::Time began = sys::MonotonicNow();
  const judge::JudgeOptions options = {
      .plans = stops ? judge::PlanChoice{judge::PlanChoice::Kind::kNone}
                     : PlansFor(*test_case),
      .guard = flags_.guarded ? &known_issues_ : nullptr,
      .vary_data = !feedback_.IsResizing(),
      .retry_faults_on_plain_buffers = !flags_.supervised,
      .stop_at_first_death = true,
      .skip_warned_data = true};
  const bool is_costly = has_gpu_ && test_case->run.plan.empty() &&
                         judge::LibrarySpecOf(*test_case).has_heuristics &&
                         generate::IsLarge(test_case->graph);
  const judge::Outcome outcome = is_costly
                                     ? JudgeLarge(executor, *test_case, options)
                                     : Judge(executor, *test_case, options);
  const absl::Duration taken = sys::MonotonicNow() - began;
  if (may_stop) (stops ? time_lowering_ : time_past_lowering_) += taken;
  // Feedback needs a GPU, because a plan that was not executed is still
  // untried.
  const bool learns = !flags_.unguided && has_gpu_;
  steering_.EndCase(
      taken, learns ? feedback_.Learn(*test_case, outcome, taken) : 0,
      std::ranges::any_of(outcome.plans, [&](const judge::PlanOutcome& plan) {
        return IsOnNewEngine(*test_case, plan.name);
      }));

  if (learns) repeated_.Learn(*test_case, outcome);
  if (learns && outcome.verdict == Verdict::kUnsupported)
    declined_.insert(oracle::StableHash(input));

  store::CaseReport report = store::ReportOf(*test_case, outcome);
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
      report.worker_bytes = worker->use().peak_bytes;
      const std::optional<GraphCategory>& category = steering_.current();
      report.focus = category ? std::string(Name(category->focus)) : "seeds";
      report.time_spent = TimeOfCase(*worker, taken);
    }
    Send(store::ToMessage(report));
  } else if (outcome.verdict == Verdict::kHarnessError) {
    ExitWithError(absl::InternalError(outcome.reason));
  } else if (IsFinding(outcome.verdict)) {
    std::cerr << "tensorsift: " << Name(outcome.verdict) << ": "
              << outcome.reason << "\nsignature: " << outcome.signature.text
              << "\n"
              << outcome.log << "\n";
    std::abort();
  }
  return 0;
}

void Session::KeepHistory(const Case& test_case, store::CaseReport& report) {
  constexpr size_t kCasesKept = 8;
  for (judge::Failure& failure : report.failures) {
    if (signatures_.insert(failure.diagnosis.signature.text).second)
      failure.failing.run.before.assign(history_.begin(), history_.end());
  }
  // These verdicts end the worker, and with it any state that earlier cases
  // left behind.
  if (IsFatal(report.verdict) || report.verdict == Verdict::kHarnessError) {
    history_.clear();
  } else if (!report.engines.empty() &&
             judge::LibrarySpecOf(test_case).has_heuristics &&
             !generate::IsLarge(test_case.graph)) {
    // Large cases are left out, because triage runs the history many times.
    history_.push_back({.graph = test_case.graph, .data = test_case.data});
    if (history_.size() > kCasesKept) history_.pop_front();
  }
}

void Session::RunSelfCheck(const std::function<void()>& check) {
  if (flags_.supervised) worker::PrintStackOnCrash();
  steering_.BeginCase();
  const absl::Time began = sys::MonotonicNow();
  check();
  steering_.EndCase(sys::MonotonicNow() - began);
  if (flags_.supervised) Send({});
}

void Session::Send(const sys::Message& message) {
  if (!supervisor_.Send(message).ok()) _exit(0);
}

void ExitWithError(const absl::Status& status) {
  std::cerr << "tensorsift: " << status.message() << "\n";
  _exit(3);
}

}  // namespace tensorsift::targets
