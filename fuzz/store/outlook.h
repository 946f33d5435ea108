// Says how much a campaign has covered, and how many new causes more time
// should bring.

#ifndef TENSORSIFT_FUZZ_STORE_OUTLOOK_H_
#define TENSORSIFT_FUZZ_STORE_OUTLOOK_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/store/catalog.h"
#include "fuzz/store/tally.h"

namespace tensorsift::store {

// Returns the seconds at which each new cause first failed, in ascending order.
// A cause that was marked in this campaign was new when it came.
std::vector<double> ArrivalsOfNewCauses(const std::vector<Cause>& causes);

// Returns how many new causes `more_seconds` of fuzzing should add to the
// `arrivals` of the first `seconds`. Returns nothing if those are too few to
// show a trend.
std::optional<double> ForecastNewCauses(const std::vector<double>& arrivals,
                                        double seconds, double more_seconds);

inline constexpr double kForecastSeconds = 3600;

// Returns a sentence on what a further kForecastSeconds should bring.
std::string DescribeForecast(const std::vector<Cause>& causes,
                             const Tally& tally);

// A trait, or an engine for some families, that no checked case had.
struct Gap {
  std::string name;
  Reach reach;
};

// What the campaign has reached of one kind of thing. Without a GPU, a case
// that got a plan has come as far as it can.
struct Covered {
  int64_t reached = 0;
  std::vector<Gap> gaps;

  int64_t all() const { return reached + std::ssize(gaps); }
};

// Counts the traits that a valid graph can have.
Covered CoveredTraits(const Tally& tally, bool has_gpu);
// Counts an engine once for each combination of families that it was offered
// for.
Covered CoveredEngines(const Tally& tally, bool has_gpu);

// Returns a sentence with both counts.
std::string DescribeCoverage(const Tally& tally, bool has_gpu);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_OUTLOOK_H_
