// Counts the plans, kernels and layouts that a campaign's jobs have run, and
// chooses plans and follow-up cases from those counts.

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
#include "fuzz/generate/common.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"

namespace tensorsift::targets {

namespace {

// Suffixes for keys of the shared counts.
constexpr const char* kResized = " resized";
constexpr const char* kResizedCheaply = " resized cheaply";

std::vector<std::string> CompiledPlansThatPassed(
    const judge::Outcome& outcome) {
  std::vector<std::string> found;
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (plan.verdict == Verdict::kPass && IsRuntimeCompiled(plan, outcome))
      found.push_back(plan.name);
  }
  return found;
}

// Returns a key for what decides the template of an attention kernel: the op,
// how its sequences are stored, and the number of tiles in its two head sizes.
// The key is empty unless the graph is valid and has attention.
std::string AttentionTemplateOf(const Graph& graph) {
  const auto tiles = [](const Tensor* matrix) {
    constexpr int64_t kTile = 64;
    constexpr int64_t kPastTheWidestKernel = 4;
    return std::min((matrix->dim[3] - 1) / kTile, kPastTheWidestKernel);
  };
  const Topology topology(graph);
  if (FindViolation(topology)) return "";
  for (const Node& node : topology.nodes()) {
    if (!IsAttention(node)) continue;
    return absl::StrCat("template ", node.op->name,
                        IsRagged(*node.in[kQ]) ? " ragged" : "",
                        node.op->HasOneOf("k_table|v_table") ? " paged " : " ",
                        tiles(node.in[kQ]), " ", tiles(node.in[kV]));
  }
  return "";
}

// Returns a key for each odd layout in a valid graph. With an engine's name in
// front, the key counts how often that engine has run on that layout.
std::vector<std::string> OddLayoutKeys(const Graph& graph) {
  std::vector<std::string> keys;
  for (const Trait& trait : LayoutTraits(Topology(graph))) {
    if (trait.notable)
      keys.push_back(absl::StrCat(" ", graph.ops.front().name, trait.name));
  }
  return keys;
}

// Returns the key that counts how often the plan's engine has run large graphs
// with this first op.
std::string LargeGraphKey(const Graph& graph, absl::string_view plan) {
  return absl::StrCat("large ", graph.ops.front().name, EngineOf(plan));
}

}  // namespace

bool IsRuntimeCompiled(const judge::PlanOutcome& plan,
                       const judge::Outcome& outcome) {
  const auto offer =
      std::ranges::find(outcome.offers, plan.name, &PlanOffer::name);
  return offer != outcome.offers.end() && offer->runtime_compiled;
}

bool Feedback::FollowedCase::IsUsedUp() const {
  constexpr int kMostMutants = 12;
  constexpr int kMostResizings = 32;
  return follow_ups >= (compiled_plans.empty() ? kMostMutants : kMostResizings);
}

std::optional<Case> Feedback::FollowUp(generate::Rng& rng,
                                       generate::Focus focus) {
  if (followed_ && followed_->IsUsedUp()) followed_.reset();
  if (!followed_) return std::nullopt;
  std::optional<Case> child;
  if (followed_->compiled_plans.empty()) {
    child = generate::Mutate(rng, followed_->origin, focus);
    if (child && child->graph.usage.knob_seed != 0)
      child->graph.usage.knob_seed = child->data.seed + 1;
  } else if (followed_->follow_ups > 0 || ShouldTryResizing(rng)) {
    child = generate::AtOtherSizes(rng, followed_->origin);
    if (child) child->data.pattern = generate::DrawPattern(rng);
  }
  ++followed_->follow_ups;
  if (!child) followed_.reset();
  return child;
}

Case Feedback::LeastTried(absl::FunctionRef<Case()> draw) {
  constexpr int kDraws = 12;
  Case best = draw();
  std::string best_template = AttentionTemplateOf(best.graph);
  if (best_template.empty()) return best;
  for (int i = 1; i < kDraws; ++i) {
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

// Some engines compile the sizes into their kernels, so that resizing saves
// nothing. Which engines do so changes between releases, so it is measured.
bool Feedback::ShouldTryResizing(generate::Rng& rng) const {
  const std::string families = FamiliesOf(followed_->origin.graph);
  const double share = (counts_.Get(families + kResizedCheaply) + 1.0) /
                       (counts_.Get(families + kResized) + 1.0);
  // Resizing is always tried where at least half of the earlier tries were
  // cheap.
  const double promise = std::min(share / 0.5, 1.0);
  return rng.Chance(promise * promise);
}

judge::PlanChoice Feedback::PlansFor(const Case& test_case) const {
  if (IsResizing()) {
    const std::vector<std::string>& plans = followed_->compiled_plans;
    judge::PlanChoice choice{.kind = judge::PlanChoice::Kind::kEngines,
                             .name = plans.back(),
                             .also = plans};
    for (const std::string& plan : plans)
      choice.engines.emplace_back(EngineOf(plan));
    return choice;
  }
  return {
      .kind = judge::PlanChoice::Kind::kSample,
      .is_untried =
          [this,
           families = FamiliesOf(test_case.graph)](const std::string& plan) {
            return counts_.Get(families + plan) == 0;
          },
      // The keys are computed on the first call, because they need a valid
      // graph and this function is called only for one.
      .needs_compiled_plan =
          [this, &test_case, keys = std::optional<std::vector<std::string>>()](
              absl::string_view engine) mutable {
            if (!keys) keys = OddLayoutKeys(test_case.graph);
            return std::ranges::any_of(*keys, [&](const std::string& key) {
              return counts_.Get(absl::StrCat(engine, key)) <
                     kTurnsOnEachLayout;
            });
          }};
}

std::vector<std::string> Feedback::FurtherPlans(
    const Case& test_case, const std::vector<PlanOffer>& offers) const {
  constexpr int kFurtherPlans = 3;
  constexpr int kBestOffers = 8;
  const Graph& graph = test_case.graph;
  std::vector<PlanOffer> candidates = offers;
  // The costliest graphs run only the heuristics' best offers, because a
  // fallback engine would take many seconds.
  if (generate::DemandOf(Topology(graph)).multiplications > 0x1p37 &&
      candidates.size() > kBestOffers)
    candidates.resize(kBestOffers);
  generate::Rng(test_case.data.seed).Shuffle(candidates);
  // Other jobs change the counts, so each is read once.
  std::multimap<uint32_t, const PlanOffer*> by_turns;
  for (const PlanOffer& offer : candidates)
    by_turns.emplace(counts_.Get(LargeGraphKey(graph, offer.name)), &offer);

  std::set<absl::string_view> engines = {EngineOf(offers.front().name)};
  std::vector<std::string> plans;
  for (const auto& [turns, offer] : by_turns) {
    if (std::ssize(plans) < kFurtherPlans &&
        engines.insert(EngineOf(offer->name)).second)
      plans.push_back(offer->name);
  }
  return plans;
}

int Feedback::Learn(const Case& test_case, const judge::Outcome& outcome,
                    absl::Duration taken) {
  // A case that took less time than this is assumed not to have compiled a
  // kernel.
  constexpr absl::Duration kShortestCompilation = absl::Milliseconds(250);
  const std::string families = FamiliesOf(test_case.graph);
  const int untried = CountPlansAndKernels(families, outcome);
  if (outcome.documented) CountLayouts(test_case.graph, outcome);
  const bool fruitful = untried >= 3;
  if (generate::IsLarge(test_case.graph)) {
    for (const judge::PlanOutcome& plan : outcome.plans)
      counts_.Increment(LargeGraphKey(test_case.graph, plan.name));
    followed_.reset();
  } else if (IsWorse(outcome.verdict, Verdict::kInconclusive)) {
    // A failing case is not followed up, because its mutants would mostly
    // repeat the failure.
    followed_.reset();
  } else if (followed_ && followed_->follow_ups > 0) {
    const bool goes_on = followed_->compiled_plans.empty()
                             ? fruitful || outcome.runs() == 0
                             : LearnFromResized(families, outcome, taken);
    if (!goes_on || followed_->IsUsedUp()) followed_.reset();
  } else if (fruitful) {
    followed_ = {.origin = test_case};
  } else if (const auto plans = CompiledPlansThatPassed(outcome);
             !plans.empty() && taken >= kShortestCompilation) {
    followed_ = {.origin = test_case, .compiled_plans = plans, .cost = taken};
  }
  return untried;
}

void Feedback::CountLayouts(const Graph& graph, const judge::Outcome& outcome) {
  std::vector<absl::string_view> engines;
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (IsRuntimeCompiled(plan, outcome))
      engines.push_back(EngineOf(plan.name));
  }
  if (engines.empty()) return;
  for (const std::string& key : OddLayoutKeys(graph)) {
    for (absl::string_view engine : engines)
      counts_.Increment(absl::StrCat(engine, key));
  }
}

int Feedback::CountPlansAndKernels(const std::string& families,
                                   const judge::Outcome& outcome) {
  int untried = 0;
  std::set<absl::string_view> kernels;
  for (const judge::PlanOutcome& plan : outcome.plans) {
    // A plan that did not build is counted as tried, but not as a gain.
    if (counts_.Increment(families + plan.name) == 0 && plan.runs > 0)
      ++untried;
    kernels.insert(plan.kernels.begin(), plan.kernels.end());
  }
  for (absl::string_view kernel : kernels) {
    if (counts_.Increment(kernel) == 0) ++untried;
  }
  return untried;
}

bool Feedback::LearnFromResized(const std::string& families,
                                const judge::Outcome& outcome,
                                absl::Duration taken) {
  followed_->spent += taken;
  // If the result was inconclusive, further sizes would mostly be inconclusive
  // too.
  if (outcome.verdict == Verdict::kInconclusive) return false;
  if (outcome.runs() > 0) {
    counts_.Increment(families + kResized);
    if (taken > followed_->cost / 2) return false;
    counts_.Increment(families + kResizedCheaply);
  }
  return followed_->spent < followed_->cost * 1.5;
}

}  // namespace tensorsift::targets
