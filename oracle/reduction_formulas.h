// The modes of a reduction, and the bounds of its terms and its result in each
// mode. This header is also compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_REDUCTION_FORMULAS_H_
#define TENSORSIFT_ORACLE_REDUCTION_FORMULAS_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "engine/graph/enum_names.h"
#include "oracle/accumulator.h"
#include "oracle/bound.h"

namespace tensorsift::oracle {

enum class ReductionMode : uint8_t {
  kMin,
  kMax,
  kAmax,
  kAdd,
  kAvg,
  kNorm1,
  kNorm2,
  kMul,
  kMulNoZeros
};
constexpr auto EnumNames(ReductionMode /*unused*/) {
  return std::to_array<absl::string_view>({"min", "max", "amax", "add", "avg",
                                           "norm1", "norm2", "mul",
                                           "mul_no_zeros"});
}

// A mode that is neither a minimum or maximum nor a product is a sum.
inline bool IsMinOrMax(ReductionMode mode) {
  return mode <= ReductionMode::kAmax;
}
inline bool IsProductMode(ReductionMode mode) {
  return mode >= ReductionMode::kMul;
}

// The relative error of the division in avg and of the square root in norm2.
inline constexpr double kFinalStepError = 0x1p-21;

// Returns the term that the element `x` contributes to a reduction of `count`
// finite elements, such as |x| for norm1 or x / count for avg.
inline Bound ReductionTerm(ReductionMode mode, const Bound& x, double count) {
  using enum ReductionMode;
  // A kernel may divide each element before it sums. The terms are then no
  // longer integers, so an average is never taken to be exact.
  // A kernel may also sum first, which may overflow f32.
  if (mode == kAvg && std::abs(x.value) * count >= 0x1p127)
    return Bound::Undefined(x.value / count);
  if (mode == kAvg)
    return Bound::Around(
        x.value / count,
        (x.radius() + kFinalStepError * std::abs(x.value)) / count);
  if (mode != kAmax && mode != kNorm1 && mode != kNorm2) return x;
  const Bound size = {
      std::abs(x.value),
      x.Contains(0) ? 0 : std::min(std::abs(x.low), std::abs(x.high)),
      std::max(-x.low, x.high)};
  if (mode != kNorm2) return size;
  return {size.value * size.value, size.low * size.low, size.high * size.high};
}

inline Bound MinOrMax(ReductionMode mode, const Bound& a, const Bound& b) {
  const auto pick = [mode](double x, double y) {
    return mode == ReductionMode::kMin ? std::min(x, y) : std::max(x, y);
  };
  return {pick(a.value, b.value), pick(a.low, b.low), pick(a.high, b.high)};
}

// Returns the reduction's result from the sum of its terms: the square root for
// norm2, and otherwise the sum itself.
inline Bound ResultOfSum(ReductionMode mode, const Bound& sum) {
  if (mode != ReductionMode::kNorm2 || !sum.finite()) return sum;
  return {std::sqrt(sum.value),
          std::sqrt(std::max(sum.low, 0.0)) * (1 - kFinalStepError),
          std::sqrt(sum.high) * (1 + kFinalStepError)};
}

// Accumulates a product of bounds, with an error bound that holds for any order
// of the multiplications.
struct RunningProduct {
  double value = 1;
  // The product of the factors' largest magnitudes. It exceeds |value| by at
  // least the error that the factors' radii can cause.
  double outer = 1;
  // The largest magnitude that a partial product can have in any order.
  double largest = 1;
  // The smallest nonzero magnitude of a partial product, to detect underflow.
  double smallest = 1;
  bool integers = true;
  // False if mul_no_zeros met a factor that may or may not be zero, so that it
  // is unknown whether the factor is skipped.
  bool known = true;

  void Add(ReductionMode mode, const Bound& term) {
    if (mode == ReductionMode::kMulNoZeros && term.Contains(0)) {
      known = known && term.exact();
      return;
    }
    const double size = std::abs(term.value) + term.radius();
    Merge({term.value, size, std::max(size, 1.0),
           size == 0 ? 1 : std::min(size, 1.0),
           term.exact() && term.value == std::trunc(term.value)});
  }
  void Merge(const RunningProduct& other) {
    *this = {value * other.value,        outer * other.outer,
             largest * other.largest,    smallest * other.smallest,
             integers && other.integers, known && other.known};
  }
  // Returns the bound of the product of `terms` factors. It is undefined if
  // some order of the multiplications overflows or underflows.
  Bound Result(int64_t terms, const Accumulator& accumulator,
               const NumberFormat& format) const {
    if (!known) return Bound::Undefined();
    const bool underflows =
        format.precision > 0 && smallest < std::ldexp(1.0, format.min_exponent);
    if (underflows || std::isinf(accumulator.Error(largest, largest, 1, false)))
      return Bound::Undefined(value);
    return Bound::Around(value,
                         outer - std::abs(value) +
                             accumulator.Error(outer, outer, terms, integers));
  }
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_REDUCTION_FORMULAS_H_
