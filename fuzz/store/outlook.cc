// Fits a power law to the arrivals of new causes, and counts what was reached.

#include "fuzz/store/outlook.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "fuzz/store/impossible.h"

namespace tensorsift::store {

namespace {

void Count(std::string name, const Reach& reach, bool has_gpu,
           Covered& covered) {
  if ((has_gpu ? reach.executed : reach.planned) > 0) {
    ++covered.reached;
  } else {
    covered.gaps.push_back({std::move(name), reach});
  }
}

}  // namespace

std::vector<double> ArrivalsOfNewCauses(const std::vector<Cause>& causes) {
  std::vector<double> arrivals;
  for (const Cause& cause : causes) {
    const bool was_marked_here =
        cause.mark != nullptr && !cause.mark->is_carried &&
        cause.status != CauseStatus::kDuplicate && cause.head->known_as.empty();
    if (cause.status != CauseStatus::kNew && !was_marked_here) continue;
    std::optional<double> first;
    for (const triage::Finding* member : cause.Members()) {
      if (member->first_seen)
        first = std::min(*member->first_seen, first.value_or(HUGE_VAL));
    }
    if (first) arrivals.push_back(*first);
  }
  std::ranges::sort(arrivals);
  return arrivals;
}

std::optional<double> ForecastNewCauses(const std::vector<double>& arrivals,
                                        double seconds, double more_seconds) {
  constexpr size_t kFewest = 5;
  if (arrivals.size() < kFewest || seconds < 1) return std::nullopt;
  // In the Crow-AMSAA model of reliability growth, the count grows as a power
  // of the time. This is the exponent's unbiased estimate. It is capped, since
  // causes do not get easier to find.
  double logarithms = 0;
  for (const double arrival : arrivals)
    logarithms += std::log(seconds / std::clamp(arrival, 1.0, seconds));
  const auto count = static_cast<double>(arrivals.size());
  const double exponent = (count - 1) / std::max(logarithms, count - 1);
  return count * (std::pow(1 + more_seconds / seconds, exponent) - 1);
}

std::string DescribeForecast(const std::vector<Cause>& causes,
                             const Tally& tally) {
  const std::vector<double> arrivals = ArrivalsOfNewCauses(causes);
  const std::optional<double> in_an_hour =
      ForecastNewCauses(arrivals, tally.seconds, kForecastSeconds);
  const std::optional<double> in_as_long_again =
      ForecastNewCauses(arrivals, tally.seconds, tally.seconds);
  if (!in_an_hour || !in_as_long_again)
    return "There are too few new causes to say what another hour would bring.";
  // The trend of a short run says much less about an hour than about as long
  // again.
  if (4 * tally.seconds < kForecastSeconds)
    return absl::StrCat("As long again should bring about ",
                        std::llround(*in_as_long_again),
                        " new causes, and another hour very roughly ",
                        std::llround(*in_an_hour), ".");
  return absl::StrCat("Another hour should bring about ",
                      std::llround(*in_an_hour), " new causes.");
}

Covered CoveredTraits(const Tally& tally, bool has_gpu) {
  Covered covered;
  for (const std::string& name : AllTraits()) {
    if (CannotExist(*FindTrait(name))) continue;
    Count(name, tally.traits.contains(name) ? tally.traits.at(name) : Reach(),
          has_gpu, covered);
  }
  return covered;
}

Covered CoveredEngines(const Tally& tally, bool has_gpu) {
  Covered covered;
  for (const auto& [families, family] : tally.families) {
    for (const auto& [engine, reach] : family.engines)
      Count(absl::StrCat(engine, " for ", families), reach, has_gpu, covered);
  }
  return covered;
}

std::string DescribeCoverage(const Tally& tally, bool has_gpu) {
  const Covered traits = CoveredTraits(tally, has_gpu);
  const Covered engines = CoveredEngines(tally, has_gpu);
  const std::string of_traits = absl::StrCat(
      traits.reached, " of ", traits.all(), " ops, types and other traits");
  if (!has_gpu) return absl::StrCat("Planned: ", of_traits, ".");
  return absl::StrCat("Executed: ", of_traits, ", and ", engines.reached,
                      " of the ", engines.all(), " engines that were offered.");
}

}  // namespace tensorsift::store
