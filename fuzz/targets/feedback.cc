#include "fuzz/targets/feedback.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/attention.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"
#include "fuzz/generate/policy.h"

namespace tensorsift {

namespace {

constexpr const char* kResized = " resized";
constexpr const char* kResizedCheaply = " resized cheaply";

bool IsCompiled(const PlanOutcome& plan, const Outcome& outcome) {
  const auto offer =
      std::ranges::find(outcome.offers, plan.name, &PlanOffer::name);
  return offer != outcome.offers.end() && offer->runtime_compiled;
}

std::vector<std::string> CompiledPlansThatPassed(const Outcome& outcome) {
  std::vector<std::string> found;
  for (const PlanOutcome& plan : outcome.plans) {
    if (plan.verdict == Verdict::kPass && IsCompiled(plan, outcome))
      found.push_back(plan.name);
  }
  return found;
}

// What picks the template of an attention's kernel: the op, how its sequences
// are stored, and the tiles of its two head sizes. Empty for any other graph.
std::string AttentionTemplateOf(const Graph& graph) {
  const auto tiles = [](const Tensor* matrix) {
    constexpr int64_t kTile = 64;
    constexpr int64_t kPastTheWidestKernel = 4;
    return std::min((matrix->dim[3] - 1) / kTile, kPastTheWidestKernel);
  };
  const Topology topology(graph);
  if (Validate(topology)) return "";
  for (const Node& node : topology.nodes()) {
    if (node.spec->family != Family::kAttention) continue;
    return absl::StrCat("template ", node.op->name,
                        IsRagged(*node.in[kQ]) ? " ragged" : "",
                        node.op->HasOneOf("k_table|v_table") ? " paged " : " ",
                        tiles(node.in[kQ]), " ", tiles(node.in[kV]));
  }
  return "";
}

// With an engine's name in front, these count how often it has met each odd
// layout of a valid graph.
std::vector<std::string> OddLayoutKeys(const Graph& graph) {
  std::vector<std::string> keys;
  for (const Trait& trait : LayoutTraits(Topology(graph))) {
    if (trait.notable)
      keys.push_back(absl::StrCat(" ", graph.ops.front().name, trait.name));
  }
  return keys;
}

std::string LargeKey(const Graph& graph, absl::string_view plan) {
  return absl::StrCat("large ", graph.ops.front().name, EngineOf(plan));
}

}  // namespace

bool Feedback::Lead::IsUsedUp() const {
  return follow_ups >= (compiled_plans.empty() ? policy::kMostMutants
                                               : policy::kMostResizings);
}

std::optional<Case> Feedback::FollowUp(Rng& rng, Focus focus) {
  if (lead_ && lead_->IsUsedUp()) lead_.reset();
  if (!lead_) return std::nullopt;
  std::optional<Case> child;
  if (lead_->compiled_plans.empty()) {
    child = Mutate(rng, lead_->origin, focus);
    if (child && child->graph.usage.knob_seed != 0)
      child->graph.usage.knob_seed = child->data.seed + 1;
  } else if (lead_->follow_ups > 0 || ResizingPays(rng)) {
    child = AtOtherSizes(rng, lead_->origin);
    if (child) child->data.pattern = rng.Draw(policy::kPatterns);
  }
  ++lead_->follow_ups;
  if (!child) lead_.reset();
  return child;
}

Case Feedback::LeastTried(absl::FunctionRef<Case()> draw) {
  Case best = draw();
  std::string best_template = AttentionTemplateOf(best.graph);
  if (best_template.empty()) return best;
  for (int i = 1; i < policy::kDrawsForACompilation; ++i) {
    Case other = draw();
    std::string other_template = AttentionTemplateOf(other.graph);
    if (other_template.empty() ||
        counts_.Get(other_template) >= counts_.Get(best_template))
      continue;
    best = std::move(other);
    best_template = std::move(other_template);
  }
  counts_.Increment(best_template);
  return best;
}

// Some engines compile their sizes in, and which do changes between releases.
bool Feedback::ResizingPays(Rng& rng) const {
  const std::string families = FamiliesOf(lead_->origin.graph);
  const double share = (counts_.Get(families + kResizedCheaply) + 1.0) /
                       (counts_.Get(families + kResized) + 1.0);
  const double promise = std::min(share / policy::kCheapShareThatPays, 1.0);
  return rng.Chance(promise * promise);
}

PlanChoice Feedback::PlansFor(const Case& test_case) const {
  if (IsResizing()) {
    const std::vector<std::string>& plans = lead_->compiled_plans;
    PlanChoice choice{.kind = PlanChoice::Kind::kEngines,
                      .name = plans.back(),
                      .also = plans};
    for (const std::string& plan : plans)
      choice.engines.emplace_back(EngineOf(plan));
    return choice;
  }
  return {
      .kind = PlanChoice::Kind::kSample,
      .is_untried =
          [this,
           families = FamiliesOf(test_case.graph)](const std::string& plan) {
            return counts_.Get(families + plan) == 0;
          },
      // Asked only of a valid graph, so the keys wait for the first call.
      .is_owed_a_turn =
          [this, &test_case, keys = std::optional<std::vector<std::string>>()](
              absl::string_view engine) mutable {
            if (!keys) keys = OddLayoutKeys(test_case.graph);
            return std::ranges::any_of(*keys, [&](const std::string& key) {
              return counts_.Get(absl::StrCat(engine, key)) <
                     policy::kTurnsOnEachLayout;
            });
          }};
}

std::vector<std::string> Feedback::FurtherPlans(
    const Case& test_case, const std::vector<PlanOffer>& offers) const {
  const Graph& graph = test_case.graph;
  std::vector<PlanOffer> candidates = offers;
  if (DemandOf(Topology(graph)).multiplications >
          policy::kMostMultiplicationsOfAnyPlan &&
      candidates.size() > policy::kFavouredOffers)
    candidates.resize(policy::kFavouredOffers);
  Rng(test_case.data.seed).Shuffle(candidates);
  // Other jobs change the counts, so each is read once.
  std::multimap<uint32_t, const PlanOffer*> by_turns;
  for (const PlanOffer& offer : candidates)
    by_turns.emplace(counts_.Get(LargeKey(graph, offer.name)), &offer);

  std::set<absl::string_view> engines = {EngineOf(offers.front().name)};
  std::vector<std::string> plans;
  for (const auto& [turns, offer] : by_turns) {
    if (std::ssize(plans) < policy::kFurtherLargePlans &&
        engines.insert(EngineOf(offer->name)).second)
      plans.push_back(offer->name);
  }
  return plans;
}

int Feedback::Learn(const Case& test_case, const Outcome& outcome,
                    absl::Duration taken) {
  const std::string families = FamiliesOf(test_case.graph);
  const int untried = CountPlans(families, outcome) + CountKernels(outcome);
  if (outcome.documented) CountLayouts(test_case.graph, outcome);
  const bool fruitful = untried >= policy::kUntriedPlansOfALead;
  if (IsLarge(test_case.graph)) {
    for (const PlanOutcome& plan : outcome.plans)
      counts_.Increment(LargeKey(test_case.graph, plan.name));
    lead_.reset();
  } else if (outcome.verdict < Verdict::kInconclusive) {
    // A failure's neighbours would mostly repeat it.
    lead_.reset();
  } else if (lead_ && lead_->follow_ups > 0) {
    const bool goes_on = lead_->compiled_plans.empty()
                             ? fruitful || outcome.runs() == 0
                             : LearnFromResized(families, outcome, taken);
    if (!goes_on || lead_->IsUsedUp()) lead_.reset();
  } else if (fruitful) {
    lead_ = {.origin = test_case};
  } else if (const auto plans = CompiledPlansThatPassed(outcome);
             !plans.empty() &&
             absl::ToDoubleSeconds(taken) >= policy::kLeastCompilationSeconds) {
    lead_ = {.origin = test_case, .compiled_plans = plans, .cost = taken};
  }
  return untried;
}

void Feedback::CountLayouts(const Graph& graph, const Outcome& outcome) {
  std::vector<absl::string_view> engines;
  for (const PlanOutcome& plan : outcome.plans) {
    if (IsCompiled(plan, outcome)) engines.push_back(EngineOf(plan.name));
  }
  if (engines.empty()) return;
  for (const std::string& key : OddLayoutKeys(graph)) {
    for (absl::string_view engine : engines)
      counts_.Increment(absl::StrCat(engine, key));
  }
}

int Feedback::CountKernels(const Outcome& outcome) {
  std::set<absl::string_view> kernels;
  for (const PlanOutcome& plan : outcome.plans)
    kernels.insert(plan.kernels.begin(), plan.kernels.end());
  return static_cast<int>(
      std::ranges::count_if(kernels, [this](absl::string_view kernel) {
        return counts_.Increment(kernel) == 0;
      }));
}

int Feedback::CountPlans(const std::string& families, const Outcome& outcome) {
  int untried = 0;
  for (const PlanOutcome& plan : outcome.plans) {
    // One that does not build has been tried too, and was no gain.
    if (counts_.Increment(families + plan.name) == 0 && plan.runs > 0)
      ++untried;
  }
  return untried;
}

bool Feedback::LearnFromResized(const std::string& families,
                                const Outcome& outcome, absl::Duration taken) {
  lead_->spent += taken;
  // Other sizes of a graph that checks nothing would mostly check nothing.
  if (outcome.verdict == Verdict::kInconclusive) return false;
  if (outcome.runs() > 0) {
    counts_.Increment(families + kResized);
    if (taken > lead_->cost / 2) return false;
    counts_.Increment(families + kResizedCheaply);
  }
  return lead_->spent < lead_->cost * policy::kResizingTime;
}

}  // namespace tensorsift
