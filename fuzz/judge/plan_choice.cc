// Implements each kind of PlanChoice, among them the random sample with which a
// campaign balances precompiled plans against costly compilations.

#include "fuzz/judge/plan_choice.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "fuzz/generate/rng.h"

namespace tensorsift::judge {

namespace {

// Returns the indices of the offers that `is_chosen` accepts. It is called once
// for each offer, in order.
std::vector<int> ChooseIf(const std::vector<PlanOffer>& offers,
                          auto is_chosen) {
  std::vector<int> chosen;
  for (int i = 0; i < std::ssize(offers); ++i) {
    if (is_chosen(offers[i])) chosen.push_back(i);
  }
  return chosen;
}

std::vector<int> ChooseSurvey(const std::vector<PlanOffer>& offers,
                              const std::string& named) {
  std::set<absl::string_view> engines;
  if (std::ranges::count(offers, named, &PlanOffer::name) > 0)
    engines.insert(EngineOf(named));
  return ChooseIf(offers, [&](const PlanOffer& offer) {
    return !offer.runtime_compiled || offer.name == named ||
           engines.insert(EngineOf(offer.name)).second;
  });
}

std::vector<int> ChooseFromEngines(const std::vector<PlanOffer>& offers,
                                   const PlanChoice& choice) {
  const auto listed = [&](const PlanOffer& offer) {
    return std::ranges::count(choice.engines, EngineOf(offer.name)) > 0;
  };
  const auto likeness = [&](const PlanOffer& offer) {
    return std::tuple(offer.name == choice.name,
                      EngineOf(offer.name) == EngineOf(choice.name),
                      listed(offer), !offer.runtime_compiled);
  };
  const PlanOffer& closest = *std::ranges::max_element(offers, {}, likeness);
  return ChooseIf(offers, [&](const PlanOffer& offer) {
    return listed(offer) && (&offer == &closest || !offer.runtime_compiled ||
                             std::ranges::count(choice.also, offer.name) > 0);
  });
}

std::vector<int> ChooseSample(const std::vector<PlanOffer>& offers,
                              const PlanChoice& choice, uint64_t seed) {
  constexpr int kMostPrecompiled = 32;
  // A graph with fewer precompiled plans than this always gets a compiled one.
  constexpr int kEnoughPrecompiled = 4;
  // One compilation costs as much as about this many cases of precompiled
  // plans, so the two kinds of engine get the same time.
  constexpr int kCasesPerCompilation = 12;
  // A second plan is compiled in only one of this many cases, because a new
  // graph finds more bugs than a second plan of the same graph.
  constexpr int kCasesPerSecondCompilation = 3;

  generate::Rng rng(seed);
  std::vector<int> shuffled(offers.size());
  std::iota(shuffled.begin(), shuffled.end(), 0);
  rng.Shuffle(shuffled);
  if (choice.is_untried)
    std::ranges::partition(shuffled, [&](int index) {
      return choice.is_untried(offers[index].name);
    });
  // A case that asks for sampled knobs exists to try them, so its other plans
  // are left out.
  const bool has_sampled = std::ranges::any_of(offers, &PlanOffer::sampled);
  if (has_sampled)
    std::erase_if(shuffled, [&](int index) { return !offers[index].sampled; });

  std::map<absl::string_view, bool> avoided;
  std::erase_if(shuffled, [&](int index) {
    const auto [entry, is_new] =
        avoided.try_emplace(EngineOf(offers[index].name));
    if (is_new)
      entry->second = choice.is_avoided && choice.is_avoided(entry->first);
    return entry->second;
  });
  if (shuffled.empty()) return {};

  const bool has_cheap_plans =
      std::ranges::count(offers, false, &PlanOffer::runtime_compiled) >=
      kEnoughPrecompiled;
  int compiled = has_cheap_plans ? 0 : 1;
  if (rng.Below(has_cheap_plans ? kCasesPerCompilation
                                : kCasesPerSecondCompilation) == 0)
    ++compiled;
  int precompiled = kMostPrecompiled;
  std::set<int> chosen;
  std::set<absl::string_view> engines;
  const auto take = [&](int index) {
    int& left = offers[index].runtime_compiled ? compiled : precompiled;
    if (left == 0 || !chosen.insert(index).second) return;
    --left;
    engines.insert(EngineOf(offers[index].name));
  };
  const auto due = std::ranges::find_if(shuffled, [&](int index) {
    return has_cheap_plans && offers[index].runtime_compiled &&
           choice.needs_compiled_plan &&
           choice.needs_compiled_plan(EngineOf(offers[index].name));
  });
  const auto favoured = std::ranges::find_if(shuffled, [&](int index) {
    return choice.is_favoured &&
           choice.is_favoured(EngineOf(offers[index].name));
  });
  if (const auto first = favoured != shuffled.end() ? favoured : due;
      first != shuffled.end()) {
    if (offers[*first].runtime_compiled) compiled = 1;
    take(*first);
  }
  if (std::ranges::count(shuffled, 0) > 0 && !has_sampled) take(0);
  for (int index : shuffled) {
    if (!engines.contains(EngineOf(offers[index].name))) take(index);
  }
  for (int index : shuffled) take(index);
  if (chosen.empty()) return {shuffled.front()};
  return {chosen.begin(), chosen.end()};
}

}  // namespace

PlanChoice PlanChoice::Parse(const std::string& text) {
  if (text == "all") return {Kind::kAll};
  if (text == "sample") return {Kind::kSample};
  if (text == "used") return {Kind::kUsed};
  return text == "first" ? PlanChoice{Kind::kFirst}
                         : PlanChoice{Kind::kNamed, CanonicalPlanName(text)};
}

std::vector<int> ChoosePlans(const std::vector<PlanOffer>& offers,
                             const PlanChoice& choice, uint64_t seed) {
  using enum PlanChoice::Kind;
  if (choice.kind == kSample) return ChooseSample(offers, choice, seed);
  if (choice.kind == kEngines) return ChooseFromEngines(offers, choice);
  if (choice.kind == kSurvey) return ChooseSurvey(offers, choice.name);
  return ChooseIf(offers, [&](const PlanOffer& offer) {
    return choice.kind != kNamed || offer.name == choice.name ||
           EngineOf(offer.name) == choice.name;
  });
}

}  // namespace tensorsift::judge
