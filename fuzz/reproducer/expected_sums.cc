// Splits an output into runs of elements, and bounds each run's weighted sum.

#include "fuzz/reproducer/expected_sums.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "oracle/draws.h"

namespace tensorsift::reproducer {
namespace {

// Weights of -2, -1, 1 or 2 by position, so that a sum changes when errors
// would cancel or elements are swapped. The templates use the same weights.
constexpr oracle::Draws kWeights = {
    oracle::Draws::Kind::kIntegers, {}, {2, false}, 0};

ExpectedSum SumOf(const oracle::Bounds& bounds, int64_t first, int64_t last) {
  if (first == last)
    return {first, last, bounds[first].low, bounds[first].high};
  ExpectedSum sum{first, last, 0, 0};
  double size = 0;
  bool is_exact = true;
  for (int64_t i = first; i <= last; ++i) {
    const auto [low, high] = std::minmax(
        {kWeights.At(i) * bounds[i].low, kWeights.At(i) * bounds[i].high});
    sum.low += low;
    sum.high += high;
    size += std::max(-low, high);
    is_exact = is_exact && low == high && low == std::trunc(low);
  }
  if (is_exact && size < 0x1p53) return sum;
  // The slack covers the rounding errors of this sum and of the program's.
  const double slack = 2 * size * static_cast<double>(last - first + 1) *
                       std::numeric_limits<double>::epsilon();
  return {first, last, sum.low - slack, sum.high + slack};
}

// A huge element would hide errors in the other elements of its sum.
bool CanBeSummed(const oracle::Bound& bound) {
  return bound.finite() && std::max(-bound.low, bound.high) < 0x1p40;
}

}  // namespace

std::vector<ExpectedSum> ChooseSums(const oracle::Bounds& bounds,
                                    const std::vector<int64_t>& wrong,
                                    int64_t count) {
  constexpr int64_t kMostRuns = 96;
  const auto size = std::ssize(bounds);
  const int64_t longest = (size + count - 1) / count;
  std::vector<ExpectedSum> runs;
  for (int64_t first = 0, last = 0; first < size; first = ++last) {
    if (bounds[first].undefined()) continue;
    while (last + 1 < std::min(size, first + longest) &&
           CanBeSummed(bounds[first]) && CanBeSummed(bounds[last + 1]))
      ++last;
    runs.push_back(SumOf(bounds, first, last));
  }
  std::vector<ExpectedSum> sums;
  for (int64_t position : wrong) {
    if (longest > 1 && !bounds[position].undefined())
      sums.push_back(SumOf(bounds, position, position));
  }
  const int64_t kept = std::min(std::ssize(runs), std::max(kMostRuns, count));
  for (int64_t i = 0; i < kept; ++i)
    sums.push_back(runs[i * std::ssize(runs) / kept]);
  return sums;
}

}  // namespace tensorsift::reproducer
