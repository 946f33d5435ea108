// Plans a case on cuDNN, directly or through the guard, and chooses which of
// the offered plans to try.

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/library_spec.h"
#include "oracle/family.h"

namespace tensorsift::judge {
namespace {

// Returns the planning of a case that gets this diagnosis and runs no plan.
Planning EndedWith(Diagnosis diagnosis) { return {{std::move(diagnosis)}}; }

// Diagnoses whether cuDNN refuses an invalid graph. The frontend accepts some
// graphs for which it then builds no plan, so with a GPU a few plans are built.
Diagnosis PlanInvalid(Executor& executor, const Graph& graph,
                      const Violation& violation) {
  constexpr size_t kPlansTried = 3;
  absl::StatusOr<std::vector<PlanOffer>> offers =
      executor.Plan(graph, graph.api);
  absl::Status status = offers.status();
  if (status.ok() && !executor.environment().gpu.empty()) {
    offers->resize(std::min(offers->size(), kPlansTried));
    for (const PlanOffer& offer : *offers) {
      status = executor.Build(offer.name).status();
      if (status.code() != kDeclined) break;
    }
  }
  if (status.ok()) {
    return {Verdict::kAcceptedInvalid,
            absl::StrCat(executor.environment().gpu.empty()
                             ? "cuDNN's check_support passed"
                             : "cuDNN built a plan",
                         " in spite of ", violation.ToString())};
  }
  Diagnosis diagnosis = Diagnosis::Of(status, Verdict::kRefused);
  if (diagnosis.verdict == Verdict::kRefused)
    diagnosis.reason =
        absl::StrCat("by cuDNN (", diagnosis.reason, "); the validator says ",
                     violation.ToString());
  return diagnosis;
}

bool OffersPlan(const std::vector<PlanOffer>& offers, const std::string& plan) {
  return std::ranges::find(offers, plan, &PlanOffer::name) != offers.end();
}

// Adds the plans that the captured program used to the offers. A program may
// set its own knobs, so the heuristics need not list them. They are added only
// on the release that the program ran on, as an engine's number may mean
// something else on another.
void AddUsedPlans(const Case& test_case, const Environment& environment,
                  std::vector<PlanOffer>& offers) {
  if (environment.gpu.empty() || test_case.used_on != environment.cudnn) return;
  for (const std::string& plan : test_case.used) {
    if (!OffersPlan(offers, plan))
      offers.push_back({plan, /*runtime_compiled=*/true, /*sampled=*/true});
  }
}

absl::StatusOr<GuardedPlans> ListPlans(Executor& executor,
                                       const Topology& topology,
                                       const KnownIssues* guard) {
  const auto planner = [&](Api api) {
    return executor.Plan(topology.graph(), api);
  };
  if (guard != nullptr) return PlanGuarded(topology, *guard, planner);
  const Api api = topology.graph().api;
  TS_ASSIGN_OR_RETURN(std::vector<PlanOffer> offers, planner(api));
  return GuardedPlans{.offers = std::move(offers), .api = api};
}

Planning PlanValid(Executor& executor, const Topology& topology,
                   const Case& test_case, const JudgeOptions& options) {
  absl::StatusOr<GuardedPlans> planned =
      ListPlans(executor, topology, options.guard);
  if (planned.status().code() == kKnownIssue)
    return EndedWith(
        {Verdict::kRefused,
         absl::StrCat("by the guard: ", planned.status().message())});
  if (!planned.ok())
    return EndedWith(Diagnosis::Of(planned.status(), Verdict::kUnsupported));
  if (options.guard == nullptr)
    AddUsedPlans(test_case, executor.environment(), planned->offers);
  const std::vector<PlanOffer>& offers = planned->offers;

  PlanChoice choice = options.plans;
  // A case that names a plan runs only that plan. A release that does not offer
  // it runs all of its plans instead.
  if (choice.kind == PlanChoice::Kind::kAll &&
      OffersPlan(offers, test_case.run.plan))
    choice = {PlanChoice::Kind::kNamed, test_case.run.plan};
  Planning planning{.planned = *planned,
                    .chosen = ChoosePlans(offers, choice, test_case.data.seed)};
  // A program names its legacy call itself, so it has no default to fall back
  // to.
  const auto is_unused = [&](int index) {
    return std::ranges::count(test_case.used, offers[index].name) == 0;
  };
  if (choice.kind == PlanChoice::Kind::kOnlyUsed ||
      (choice.kind == PlanChoice::Kind::kUsed && planned->api == Api::kLegacy &&
       !std::ranges::all_of(planning.chosen, is_unused)))
    std::erase_if(planning.chosen, is_unused);
  if (planning.chosen.empty() && choice.kind == PlanChoice::Kind::kSample) {
    planning.chosen = {0};
    planning.obstacle = "its engines keep failing on such graphs";
  }
  if (planning.chosen.empty()) {
    return EndedWith(
        choice.kind == PlanChoice::Kind::kNamed
            ? Diagnosis{Verdict::kHarnessError,
                        absl::StrCat("no plan named ", choice.name,
                                     " is offered for this graph")}
            : Diagnosis{Verdict::kUnsupported,
                        "none of the engines asked for is offered"});
  }
  for (const std::string& plan : test_case.used) {
    if (choice.kind == PlanChoice::Kind::kUsed && !OffersPlan(offers, plan))
      planning.outcome.warnings.push_back(absl::StrCat(
          "the program used the plan ", plan, ", which is not offered here"));
  }
  if (const absl::string_view named = EngineOf(test_case.run.plan);
      !named.empty() && !OffersEngine(offers, named))
    planning.outcome.warnings.push_back(
        absl::StrCat("the case is about ", named,
                     ", which is not offered here, so a pass shows no fix"));
  if (choice.kind == PlanChoice::Kind::kNone &&
      !executor.environment().gpu.empty())
    planning.obstacle = "only planning was asked for";
  return planning;
}

std::optional<Planning> Plan(Executor& executor, const Topology& topology,
                             const Case& test_case,
                             const JudgeOptions& options) {
  const MaybeViolation violation = FindViolation(topology);
  if (!violation) return PlanValid(executor, topology, test_case, options);
  // A legacy call checks its arguments only when it is made, which takes a GPU.
  const bool can_ask = test_case.graph.api == Api::kGraphApi ||
                       !executor.environment().gpu.empty();
  if (options.guard != nullptr || !violation->visible_to_library || !can_ask)
    return EndedWith(
        {Verdict::kRefused, "by the validator: " + violation->ToString()});
  return EndedWith(PlanInvalid(executor, test_case.graph, *violation));
}

std::vector<Trait> SignatureTraits(const Topology& topology,
                                   Verdict /*verdict*/,
                                   std::optional<Pattern> data) {
  if (const MaybeViolation violation = FindViolation(topology))
    return {TraitNamed(absl::StrCat("rule ", Name(violation->rule)))};
  std::vector<Trait> traits = Notable(DescribeTraits(topology));
  if (const auto trait = TraitOf(data.value_or(Pattern::kIntegers)))
    traits.push_back(*trait);
  return traits;
}

std::vector<Pattern> DataPatterns(const Topology& topology) {
  std::vector<Pattern> patterns =
      oracle::OracleOf(FamiliesIn(topology).front()).patterns;
  // Only a bias can be masked.
  if (!topology.nodes().front().Has("bias"))
    std::erase(patterns, Pattern::kMasked);
  patterns.insert(patterns.begin(), {Pattern::kIntegers, Pattern::kRandom});
  return patterns;
}

// The headings are those of cudnn-frontend's template for bug reports.
ReportedVersions VersionsOfCudnn(const Environment& found) {
  return {{"cuDNN Frontend Version", found.frontend},
          {"cuDNN Backend Version",
           absl::StrCat(found.cudnn, found.is_jit_only() ? ", JIT-only" : "",
                        " (headers ", found.cudnn_headers, ")")}};
}

}  // namespace

const LibrarySpec& CudnnSpec() {
  static constexpr LibrarySpec kSpec = {
      .library = Library::kCudnn,
      .name = "cuDNN",
      .version = &Environment::cudnn,
      .documented_as = "documented as supported",
      .has_heuristics = true,
      .crash_shows_missing_check = true,
      .plan = Plan,
      .traits = SignatureTraits,
      .support = SupportOf,
      .patterns = DataPatterns,
      .release = [](const Environment& found) { return found.CudnnRelease(); },
      .reported_versions = VersionsOfCudnn};
  return kSpec;
}

}  // namespace tensorsift::judge
