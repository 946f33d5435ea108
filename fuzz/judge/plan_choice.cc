#include "fuzz/judge/plan_choice.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "oracle/random.h"

namespace tensorsift {

namespace {

std::vector<int> Sample(const std::vector<PlanOffer>& offers, uint64_t seed) {
  constexpr int kPrecompiled = 20;
  // Compiling a plan costs as much as some thousands of precompiled ones.
  constexpr int kCasesPerCompilation = 400;
  constexpr int kFewPrecompiled = 4;

  SplitMix random(seed);
  std::vector<int> shuffled(offers.size());
  std::iota(shuffled.begin(), shuffled.end(), 0);
  for (int i = static_cast<int>(shuffled.size()) - 1; i > 0; --i)
    std::swap(shuffled[i], shuffled[random.Below(i + 1)]);

  const bool has_cheap_plans =
      std::ranges::count(offers, false, &PlanOffer::runtime_compiled) >=
      kFewPrecompiled;
  int compiled = 2;
  if (has_cheap_plans)
    compiled = random.Below(kCasesPerCompilation) == 0 ? 1 : 0;
  int precompiled = kPrecompiled;
  std::set<int> chosen;
  std::set<absl::string_view> engines;
  const auto take = [&](int index) {
    int& left = offers[index].runtime_compiled ? compiled : precompiled;
    if (left == 0 || !chosen.insert(index).second) return;
    --left;
    engines.insert(EngineOf(offers[index].name));
  };
  take(0);
  for (int index : shuffled) {
    if (!engines.contains(EngineOf(offers[index].name))) take(index);
  }
  for (int index : shuffled) take(index);
  return {chosen.begin(), chosen.end()};
}

}  // namespace

PlanChoice PlanChoice::Parse(const std::string& text) {
  if (text == "all") return {Kind::kAll};
  return text == "first" ? PlanChoice{Kind::kFirst}
                         : PlanChoice{Kind::kNamed, text};
}

std::vector<int> ChoosePlans(const std::vector<PlanOffer>& offers,
                             const PlanChoice& choice, uint64_t seed) {
  if (choice.kind == PlanChoice::Kind::kSample) return Sample(offers, seed);
  std::vector<int> chosen;
  for (int i = 0; i < std::ssize(offers); ++i) {
    if (choice.kind != PlanChoice::Kind::kNamed ||
        offers[i].name == choice.name ||
        EngineOf(offers[i].name) == choice.name)
      chosen.push_back(i);
  }
  return chosen;
}

}  // namespace tensorsift
