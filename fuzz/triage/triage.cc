// Implements the stages of triage: confirming a failure, reducing it,
// attributing it to known issues, and finding a passing neighbour.

#include "fuzz/triage/triage.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/reduce/explain.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reduce/trigger.h"
#include "fuzz/system/clock.h"
#include "fuzz/triage/derived_issue.h"
#include "fuzz/triage/evidence.h"
#include "fuzz/triage/readable_case.h"
#include "fuzz/triage/regression.h"
#include "fuzz/triage/survey.h"

namespace tensorsift::triage {

namespace {

constexpr const char* kNeighbourFile = "neighbour.json";
constexpr const char* kOriginalFile = "original.json";

// Returns the options with the reduction's time limit cut to fit the deadline.
// It also turns off the worker's second try after a hang, because triage
// repeats a hang in fresh workers anyway.
TriageOptions FitToDeadline(TriageOptions options) {
  constexpr absl::Duration kLeast = absl::Seconds(8);
  options.reduction_time_limit =
      std::min(options.reduction_time_limit,
               std::max((options.deadline - sys::MonotonicNow()) / 3, kLeast));
  options.worker.retries_hangs = false;
  return options;
}

bool IsHang(const judge::Failure& failure) {
  return failure.diagnosis.verdict == Verdict::kHang;
}

auto ProbeWith(reduce::Prober& prober) {
  return [&prober](const Case& test_case, const judge::PlanChoice& plans) {
    return prober.RunFreshIfNeeded(test_case, plans);
  };
}

void RecordAttribution(const Attribution& found, Finding& finding) {
  finding.variant_of.clear();
  finding.SetKnownIssue(found.issue, found.match,
                        found.issue == nullptr ? "" : found.reason);
  finding.tested = true;
  finding.ruled_out.insert(found.ruled_out.begin(), found.ruled_out.end());
  finding.ruled_out.erase(finding.known_issue);
}

// Returns a raw finding for another failure of the same case. Its count is 0,
// because the case was already counted under `from`.
Finding FindingSplitFrom(const Finding& from, judge::Failure failure) {
  return {.failure = std::move(failure),
          .environment = from.environment,
          .detector = from.detector,
          .count = 0,
          .first_seen = from.first_seen,
          .ruled_out = from.ruled_out};
}

// Tries to repeat the failure in the simplest setting that shows it: a plain
// worker, the sanitizer that first saw it, or a worker that runs the earlier
// cases first. Updates the finding, and returns the prober in which the failure
// repeated, if it did.
absl::StatusOr<std::optional<reduce::Prober>> ConfirmFailure(
    Finding& finding, const TriageOptions& options) {
  Case alone = finding.failure.failing;
  alone.run.before.clear();
  using enum reduce::Detector;
  const reduce::Detector usual =
      finding.detector == kComputeSanitizer ? kComputeSanitizer : kWorker;
  // compute-sanitizer also reports faults that a guard page would show without
  // it, so a plain worker is always tried first.
  std::vector<std::pair<reduce::Detector, Case>> setups = {
      {kWorker, alone}, {usual, alone}, {finding.detector, alone}};
  if (!finding.failure.failing.run.before.empty())
    setups.emplace_back(usual, finding.failure.failing);

  for (const auto& [detector, test_case] : setups) {
    reduce::Prober prober(options.worker, options.guard, detector);
    TS_ASSIGN_OR_RETURN(
        std::optional<judge::Failure> repeat,
        RepeatInFreshWorker(prober, test_case, finding.failure));
    ++finding.attempts;
    if (!repeat) continue;
    if (!finding.failure.engines.empty())
      repeat->engines = finding.failure.engines;
    finding.failure = *std::move(repeat);
    // Attempts with a detector that cannot see this failure do not count as
    // failures to repeat.
    if (detector != kWorker) finding.attempts = 1;
    finding.detector = detector;
    ++finding.repeats;
    return prober;
  }
  return std::nullopt;
}

// Removes from `run.before` each earlier case that the failure does not need.
absl::Status DropEarlierCases(reduce::Prober& prober, judge::Failure& failure) {
  for (size_t i = failure.failing.run.before.size(); i-- > 0;) {
    Case candidate = failure.failing;
    candidate.run.before.erase(candidate.run.before.begin() +
                               static_cast<int>(i));
    TS_ASSIGN_OR_RETURN(const std::optional<judge::Failure> repeat,
                        RepeatInFreshWorker(prober, candidate, failure));
    if (repeat) failure.failing = candidate;
  }
  return absl::OkStatus();
}

// Returns options for a worker in which this failure is quicker to reduce, if
// there are any: shorter deadlines for a hang, and no GPU for a crash in
// planning.
std::optional<worker::WorkerOptions> CheaperWorker(
    const Finding& finding, worker::WorkerOptions worker) {
  const judge::Failure& failure = finding.failure;
  if (finding.detector != reduce::Detector::kWorker) return std::nullopt;
  if (IsHang(failure) && !generate::IsLarge(failure.failing.graph)) {
    constexpr int kDeadlineDivisor = 6;
    for (absl::Duration* deadline :
         {&worker.plan_deadline, &worker.build_deadline,
          &worker.execute_deadline})
      *deadline = std::max(*deadline / kDeadlineDivisor,
                           std::min(*deadline, absl::Seconds(1)));
    return worker;
  }
  if (failure.diagnosis.verdict != Verdict::kCrash || !failure.engines.empty())
    return std::nullopt;
  // Each crash costs a restart of the worker, and the driver starts workers
  // that use a GPU one at a time.
  worker.variables[worker::kVisibleDevices] = "";
  return worker;
}

// Takes over the reducer's case, and attaches its nearest passing case as
// neighbour.json. If this reducer found none, the neighbour of an earlier,
// larger case stays.
void KeepResultOf(const reduce::Reducer& reducer, TriageResult& triaged) {
  triaged.finding.failure = reducer.failure();
  const reduce::Neighbour* nearest =
      reduce::NearestNeighbour(reducer.failure(), reducer.neighbours());
  if (nearest != nullptr)
    triaged.attachments[kNeighbourFile] = FormatCase(nearest->passing);
}

// The time limits of a reduction's two steps.
struct ReductionLimits {
  std::optional<absl::Duration> shrink;  // Empty if the sizes are to stay.
  absl::Duration drop_traits;
};

// Shrinks the case's sizes, and then drops the traits that do not matter.
absl::Status ReduceIn(reduce::Prober& prober, const ReductionLimits& limits,
                      TriageResult& triaged) {
  Finding& finding = triaged.finding;
  if (limits.shrink) {
    reduce::Reducer shrinker(prober, finding.failure,
                             sys::MonotonicNow() + *limits.shrink);
    TS_RETURN_IF_ERROR(shrinker.Shrink());
    KeepResultOf(shrinker, triaged);
  }
  reduce::Reducer reducer(prober, finding.failure,
                          sys::MonotonicNow() + limits.drop_traits);
  TS_RETURN_IF_ERROR(reducer.DropTraits());
  KeepResultOf(reducer, triaged);
  finding.what_matters =
      reduce::ExplainInWords(finding.failure, reducer.neighbours());
  finding.needs = reduce::NeededTraits(finding.failure, reducer.neighbours());
  finding.cut_short = reducer.ran_out_of_time();
  return absl::OkStatus();
}

// Reduces the case in a cheaper worker if there is one. If the case before or
// after that reduction does not fail in both workers, the reduction is made in
// the usual worker instead.
absl::Status Reduce(reduce::Prober& prober, const TriageOptions& options,
                    const ReductionLimits& limits, TriageResult& triaged) {
  const judge::Failure& failure = triaged.finding.failure;
  const std::optional<worker::WorkerOptions> cheaper =
      CheaperWorker(triaged.finding, options.worker);
  if (!cheaper) return ReduceIn(prober, limits, triaged);
  reduce::Prober cheap(*cheaper, options.guard, reduce::Detector::kWorker);
  TS_ASSIGN_OR_RETURN(std::optional<judge::Failure> repeat,
                      RepeatInFreshWorker(cheap, failure.failing, failure));
  if (!repeat) return ReduceIn(prober, limits, triaged);
  TriageResult reduced = triaged;
  TS_RETURN_IF_ERROR(ReduceIn(cheap, limits, reduced));
  TS_ASSIGN_OR_RETURN(
      repeat,
      RepeatInFreshWorker(prober, reduced.finding.failure.failing, failure));
  if (!repeat) return ReduceIn(prober, limits, triaged);
  reduced.finding.failure.diagnosis.reason = repeat->diagnosis.reason;
  triaged = std::move(reduced);
  return absl::OkStatus();
}

// Results that vary may agree by chance, so their neighbour is kept only if it
// passes many times.
void DropLuckyNeighbour(reduce::Prober& prober, TriageResult& triaged) {
  constexpr int kRuns = 20;
  const auto neighbour = triaged.attachments.find(kNeighbourFile);
  if (neighbour == triaged.attachments.end() ||
      triaged.finding.failure.diagnosis.verdict != Verdict::kNondeterministic)
    return;
  const absl::StatusOr<Case> passing = ParseCase(neighbour->second);
  for (int run = 0; run < kRuns && passing.ok(); ++run) {
    if (!IsFinding(prober.Run(*passing, {}).verdict)) continue;
    triaged.attachments.erase(neighbour);
    return;
  }
}

// If no change to the graph gave a neighbour, uses the same graph on a plan
// that passes.
void FindNeighbourOnAnotherPlan(TriageResult& triaged) {
  const Finding& finding = triaged.finding;
  const auto passing =
      std::ranges::find(finding.plans, Name(Verdict::kPass), &PlanRow::verdict);
  if (passing == finding.plans.end()) return;
  Case neighbour = finding.failure.failing;
  neighbour.run = {passing->name};
  triaged.attachments.try_emplace(kNeighbourFile, FormatCase(neighbour));
}

// If there is still no neighbour, looks for one on any engine. The failing
// engine may be offered only for graphs with the trigger, and then another
// engine runs the graph without it.
void FindNeighbourOnAnotherEngine(reduce::Prober& prober,
                                  TriageResult& triaged) {
  constexpr int kMostProbes = 4;
  const Case& failing = triaged.finding.failure.failing;
  if (triaged.attachments.contains(kNeighbourFile) ||
      FindViolation(failing.graph) ||
      !judge::LibrarySpecOf(triaged.finding.failure).has_heuristics)
    return;
  const KnownIssue rule = KnownIssueFromFindings({&triaged.finding});
  for (const auto search :
       {reduce::WithoutTrigger, reduce::WithoutTriggerInTwoEdits}) {
    std::vector<reduce::ControlCase> controls = search(failing, rule);
    for (reduce::ControlCase& control :
         controls | std::views::take(kMostProbes)) {
      Case& neighbour = control.changed;
      neighbour.run = {};
      const judge::Outcome outcome =
          prober.Run(neighbour, {judge::PlanChoice::Kind::kFirst});
      if (outcome.verdict != Verdict::kPass) continue;
      neighbour.run = {outcome.plans.front().name};
      triaged.attachments[kNeighbourFile] = FormatCase(neighbour);
      return;
    }
  }
}

// Finds the engines that fail on a reduced case and the known issues that
// explain them. The finding keeps the engines that have the same explanation as
// its own plan, and the rest go to `triaged.others`.
absl::Status SurveyAndAttribute(reduce::Prober& prober,
                                judge::PlanChoice::Kind kind,
                                const TriageOptions& options,
                                TriageResult& triaged) {
  Finding& finding = triaged.finding;
  const judge::Failure before = finding.failure;
  // A hang is not surveyed, because each plan that hangs would take a whole
  // deadline.
  if (!IsHang(before))
    TS_RETURN_IF_ERROR(SurveyPlans(
        prober, kind, sys::MonotonicNow() + options.reduction_time_limit / 2,
        finding));
  TS_ASSIGN_OR_RETURN(
      std::vector<Part> parts,
      FindIssues(finding.failure, match::KnownBugs(*options.issues),
                 ProbeWith(prober), finding.reduced()));
  auto own = std::ranges::find_if(parts, [&](const Part& part) {
    return std::ranges::count(part.failure.engines,
                              EngineOf(before.failing.run.plan)) > 0;
  });
  if (own == parts.end()) own = parts.begin();
  for (const Part& part : parts) {
    if (&part == &*own) continue;
    RecordAttribution(
        part.attribution,
        triaged.others.emplace_back(FindingSplitFrom(finding, part.failure)));
  }
  finding.failure = own == parts.begin() ? own->failure : before;
  finding.failure.engines = own->failure.engines;
  finding.failure.diagnosis.signature = own->failure.diagnosis.signature;
  RecordAttribution(own->attribution, finding);
  return absl::OkStatus();
}

// A reduction follows only one bug. If the original case still fails without
// that bug's trigger, it shows a second bug, which is added to
// `triaged.others`.
absl::Status LookForSecondBug(reduce::Prober& prober,
                              const judge::Failure& original,
                              TriageResult& triaged) {
  const Finding& finding = triaged.finding;
  const Topology topology(original.failing.graph);
  const KnownIssue rule = KnownIssueFromFindings({&finding});
  // A reduction that was cut short may have kept traits that are no trigger.
  if (finding.cut_short || IsHang(original) ||
      generate::IsLarge(original.failing.graph) || FindViolation(topology) ||
      finding.ruled_out.contains(rule.id) || rule.numerical ||
      !reduce::MeetsConditionOf(topology, rule) ||
      original.diagnosis.signature.size() <= finding.parsed_signature().size())
    return absl::OkStatus();
  TS_ASSIGN_OR_RETURN(std::optional<judge::Failure> besides,
                      FailureWithoutTrigger(original, rule, ProbeWith(prober)));
  if (besides)
    triaged.others.emplace_back(FindingSplitFrom(finding, *std::move(besides)))
        .ruled_out.insert(rule.id);
  return absl::OkStatus();
}

// Makes the experiments of TestCauses for one finding.
absl::StatusOr<TriageResult> TestCause(reduce::Prober& prober, Finding finding,
                                       const KnownIssues& causes,
                                       const TriageOptions& options) {
  const auto probe = ProbeWith(prober);
  const Case& failing = finding.failure.failing;
  // A pass without the trigger proves nothing unless the case fails in this
  // worker with the trigger.
  TS_ASSIGN_OR_RETURN(
      std::optional<judge::Failure> repeat,
      FindRepeatOrError(failing,
                        probe(failing, reduce::PlansLike(finding.failure)),
                        finding.failure));
  finding.tested = true;
  if (!repeat) return TriageResult{finding};
  Attribution found{.failure = finding.failure};
  if (!finding.variant_of.empty()) {
    KnownIssues own = causes;
    std::erase_if(own, [&](const KnownIssue& rule) {
      return rule.id != RuleIdOf(finding.variant_of);
    });
    TS_ASSIGN_OR_RETURN(
        found, FindIssue(finding.failure, match::KnownBugs(own), probe));
    finding.match = found.match;
    if (found.issue != nullptr) finding.match_reason = found.reason;
    if (found.ruled_out.empty()) return TriageResult{finding};
    finding.ruled_out.merge(found.ruled_out);
  }
  TS_ASSIGN_OR_RETURN(
      found,
      FindIssue(found.failure, match::KnownBugs(*options.issues), probe,
                found.ruled_out.empty() ? finding.reduced() : Reduced()));
  RecordAttribution(found, finding);
  if (finding.is_raw()) {
    finding.aliases.insert(finding.signature());
    finding.failure = found.failure;
  }
  return TriageResult{finding};
}

absl::Status RunOnAnyBaseline(const TriageOptions& options, Finding& finding,
                              const judge::Failure* original = nullptr) {
  if (!options.baseline) return absl::OkStatus();
  worker::WorkerOptions baseline = *options.baseline;
  baseline.cancelled = options.worker.cancelled;
  baseline.retries_hangs = false;
  return RunOnBaseline(baseline, original, finding);
}

}  // namespace

std::vector<absl::StatusOr<TriageResult>> TestCauses(
    const std::vector<Finding>& findings, const KnownIssues& causes,
    const TriageOptions& options) {
  std::vector<absl::StatusOr<TriageResult>> results;
  results.reserve(findings.size());
  reduce::Prober prober(FitToDeadline(options).worker, options.guard,
                        findings.front().detector);
  for (const Finding& finding : findings)
    results.push_back(TestCause(prober, finding, causes, options));
  return results;
}

absl::StatusOr<TriageResult> Group(const Finding& raw,
                                   const TriageOptions& given) {
  const TriageOptions options = FitToDeadline(given);
  TriageResult triaged{raw};
  Finding& finding = triaged.finding;
  finding.attempts = finding.repeats = 0;
  TS_ASSIGN_OR_RETURN(std::optional<reduce::Prober> prober,
                      ConfirmFailure(finding, options));
  if (!prober) {
    finding.stage = Stage::kDone;
    finding.what_matters = "It did not repeat, so it was not reduced.";
    AttachReportAndReproducers(finding, triaged.attachments);
    return triaged;
  }
  TS_RETURN_IF_ERROR(DropEarlierCases(*prober, finding.failure));
  triaged.attachments[kOriginalFile] = FormatCase(finding.failure.failing);
  // The reduced graphs are not the ones that the user's program ran, so what
  // was recorded of that program is dropped.
  finding.failure.failing.ClearImportRecord();
  const judge::Failure original = finding.failure;
  ReductionLimits limits{.drop_traits = options.reduction_time_limit};
  // A large graph is shrunk first. If its size does not matter, that makes
  // every later step cheap and keeps the traits of size out of the signature.
  if (generate::IsLarge(finding.graph()))
    limits.shrink = options.reduction_time_limit;
  TS_RETURN_IF_ERROR(Reduce(*prober, options, limits, triaged));
  finding.extent = match::ExtentOf(finding.failure.diagnosis);
  DropLuckyNeighbour(*prober, triaged);
  finding.stage = Stage::kGrouped;
  TS_RETURN_IF_ERROR(SurveyAndAttribute(
      *prober, judge::PlanChoice::Kind::kSurvey, options, triaged));
  TS_RETURN_IF_ERROR(LookForSecondBug(*prober, original, triaged));
  finding.aliases.insert(raw.signature());
  if (finding.known_issue.empty() || options.compares_known_issues)
    TS_RETURN_IF_ERROR(RunOnAnyBaseline(options, finding, &original));
  // The report is written already, because a short campaign may end before the
  // next stage.
  AttachReportAndReproducers(finding, triaged.attachments);
  return triaged;
}

absl::StatusOr<TriageResult> Finish(const Finding& grouped,
                                    const TriageOptions& given) {
  const TriageOptions options = FitToDeadline(given);
  TriageResult triaged{grouped};
  Finding& finding = triaged.finding;
  reduce::Prober prober(options.worker, options.guard, finding.detector);
  const ReductionLimits limits{.shrink = options.reduction_time_limit / 3,
                               .drop_traits = options.reduction_time_limit / 2};
  TS_RETURN_IF_ERROR(Reduce(prober, options, limits, triaged));
  // Running all plans may take a hundred compilations, so fewer are run when
  // time is short.
  TS_RETURN_IF_ERROR(SurveyAndAttribute(
      prober,
      options.reduction_time_limit < given.reduction_time_limit
          ? judge::PlanChoice::Kind::kSurvey
          : judge::PlanChoice::Kind::kAll,
      options, triaged));
  FindNeighbourOnAnotherPlan(triaged);
  FindNeighbourOnAnotherEngine(prober, triaged);
  DropLuckyNeighbour(prober, triaged);
  StoreValues(finding.failure.failing);
  TS_RETURN_IF_ERROR(NameTensors(prober, finding.failure));
  if (const auto neighbour = triaged.attachments.find(kNeighbourFile);
      neighbour != triaged.attachments.end())
    neighbour->second = WithNamedTensors(neighbour->second);
  TS_RETURN_IF_ERROR(RunOnAnyBaseline(options, finding));

  constexpr int kAttempts = 3;
  // A hang is repeated only once here. Each run holds the GPU for a whole
  // deadline, and the earlier steps have already seen three such runs.
  finding.attempts = IsHang(finding.failure) ? 1 : kAttempts;
  finding.repeats = 0;
  for (int attempt = 0; attempt < finding.attempts; ++attempt) {
    TS_ASSIGN_OR_RETURN(
        const std::optional<judge::Failure> repeat,
        RepeatInFreshWorker(prober, finding.failure.failing, finding.failure));
    finding.repeats += repeat ? 1 : 0;
  }
  finding.aliases.insert(grouped.signature());
  finding.stage = Stage::kDone;
  if (options.gather_evidence)
    TS_RETURN_IF_ERROR(GatherEvidence(options, triaged));
  return triaged;
}

absl::StatusOr<TriageResult> FinishWithFiles(TriageResult grouped,
                                             const TriageOptions& options) {
  if (grouped.finding.stage == Stage::kDone) return grouped;
  TS_ASSIGN_OR_RETURN(TriageResult done, Finish(grouped.finding, options));
  // Only the first stage has the original case, and perhaps a neighbour.
  for (const char* name : {kOriginalFile, kNeighbourFile})
    done.attachments.insert(grouped.attachments.extract(name));
  return done;
}

}  // namespace tensorsift::triage
