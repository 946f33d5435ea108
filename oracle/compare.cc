// Finds the wrong elements and stray writes in an output's bytes, and measures
// how tight its bounds are.

#include "oracle/compare.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_format.h>

#include "engine/graph/layout.h"
#include "oracle/indexing.h"

namespace tensorsift::oracle {
double WrongElement::RelativeError() const {
  const double error = std::abs((actual - expected.value) / expected.value);
  return unwritten || std::isnan(error) ? HUGE_VAL : error;
}

std::string WrongElement::DescribeError() const {
  if (unwritten) return "unwritten";
  if (!std::isfinite(actual)) return std::isnan(actual) ? "NaN" : "infinite";
  if (!std::isfinite(expected.value))
    return "finite in place of infinity or NaN";
  if (expected.value == 0)
    return absl::StrFormat("off by %.2g from 0", std::abs(actual));
  return absl::StrFormat("off by %.3g%%", 100 * RelativeError());
}

std::string WrongElement::ToString() const {
  std::string text =
      absl::StrFormat("%s is %s, expected %.9g", tensorsift::ToString(index),
                      unwritten ? "unwritten" : absl::StrFormat("%.9g", actual),
                      expected.value);
  if (expected.low < expected.high)
    absl::StrAppendFormat(&text, " +/- %.2g", expected.radius());
  if (std::isfinite(RelativeError()))
    absl::StrAppend(&text, " (", DescribeError(), ")");
  return text;
}

Comparison Compare(const ImageMap& map, const Bounds& expected,
                   absl::string_view blank, absl::string_view image) {
  Comparison comparison;
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    const Bound& bound = expected[i];
    const uint64_t bits = map.Read(image, i);
    const double actual = Decode(bits, map.tensor().type);
    if (bound.low < bound.high && std::isfinite(actual)) {
      comparison.bound_used =
          std::max(comparison.bound_used,
                   std::abs(actual - bound.value) / bound.radius());
    }
    if (bound.Admits(actual)) continue;
    const bool unwritten = bits == map.Read(blank, i);
    comparison.marks.resize(std::min(expected.size(), Comparison::kMarked),
                            '.');
    if (i < std::ssize(comparison.marks))
      comparison.marks[i] = unwritten ? 'u' : 'x';
    ++comparison.wrong;
    comparison.unwritten += unwritten ? 1 : 0;
    if (comparison.first_wrong.size() < Comparison::kListed) {
      comparison.first_wrong.push_back(
          {Unravel(i, map.tensor().dim), bound, actual, unwritten});
    }
  }
  for (const Piece& gap : map.gaps()) {
    for (int64_t byte = gap.offset; byte < gap.offset + gap.bytes; ++byte) {
      if (image[byte] != blank[byte] && comparison.gap_bytes_written++ == 0)
        comparison.first_gap_written = map.Address(byte);
    }
  }
  return comparison;
}

double TypicalSize(const Bounds& expected) {
  // The median is used so that a few huge elements cannot make the wide bounds
  // of all the others look tight.
  std::vector<double> sizes;
  for (const Bound& bound : expected) {
    if (bound.finite() && bound.value != 0)
      sizes.push_back(std::abs(bound.value));
  }
  if (sizes.empty()) return kSmallestScale;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return std::max(kSmallestScale, *middle);
}

bool IsConclusive(const Bounds& expected) {
  const double typical = TypicalSize(expected);
  const auto tight = std::ranges::count_if(
      expected, [&](const Bound& bound) { return IsTight(bound, typical); });
  return 2 * tight >=
         std::ssize(expected) - std::ranges::count_if(expected, &Bound::absent);
}

}  // namespace tensorsift::oracle
