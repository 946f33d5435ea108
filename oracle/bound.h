// Defines Bound, the interval in which one element of a tensor must lie, and
// says how conversions between number formats change it.

#ifndef TENSORSIFT_ORACLE_BOUND_H_
#define TENSORSIFT_ORACLE_BOUND_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "engine/graph/data_type.h"

namespace tensorsift::oracle {
// The values that one element may have. The two ends are stored separately,
// rather than as a radius, so that each can be rounded to a tensor's type and
// an exact result stays exact.
struct Bound {
  // The bits of `value` that mark an absent element: a NaN with a payload that
  // arithmetic does not produce.
  static constexpr uint64_t kAbsentBits = 0x7ffc000000000000;

  // The nominal value: the result of exact arithmetic, rounded to the type of
  // each tensor on the way.
  double value = 0;
  double low = 0;
  double high = 0;

  static Bound Exactly(double value) { return {value, value, value}; }
  // A bound that admits every value, including NaN.
  static Bound Undefined(
      double value = std::numeric_limits<double>::quiet_NaN()) {
    return {value, -HUGE_VAL, HUGE_VAL};
  }
  // The bound of an element that is no part of the result, such as one in a row
  // of padding. It admits every value, but unlike an undefined element it does
  // not make the check inconclusive.
  static Bound Absent() {
    return Undefined(std::bit_cast<double>(kAbsentBits));
  }
  // A bound that admits only NaN and `infinity`, which may have either sign.
  static Bound InfinityOrNan(double infinity) {
    return {infinity, std::numeric_limits<double>::quiet_NaN(), infinity};
  }
  // Returns value +/- radius, or an undefined bound if either is not finite.
  static Bound Around(double value, double radius) {
    return std::isfinite(value) && std::isfinite(radius)
               ? Bound{value, value - radius, value + radius}
               : Undefined(value);
  }

  bool exact() const { return low == high; }
  // Whether NaN is expected. InfinityOrNan counts too, and is the only such
  // bound that admits another value.
  bool must_be_nan() const { return std::isnan(low); }
  bool is_infinity_or_nan() const { return must_be_nan() && std::isinf(high); }
  bool undefined() const { return low == -HUGE_VAL && high == HUGE_VAL; }
  bool absent() const { return std::bit_cast<uint64_t>(value) == kAbsentBits; }
  bool finite() const { return std::isfinite(low) && std::isfinite(high); }
  double radius() const {
    return exact() ? 0 : std::max(high - value, value - low);
  }
  bool Contains(double x) const { return low <= x && x <= high; }

  // Whether `x` is a correct value. Unlike Contains, this accepts a NaN where
  // one is expected or the bound is undefined.
  bool Admits(double x) const {
    return std::isnan(x) ? must_be_nan() || undefined()
                         : Contains(x) || x == high;
  }
};

// The bounds of a tensor's elements, in row-major order.
using Bounds = std::vector<Bound>;

// Returns the smallest bound that admits all that `a` or `b` admits. Its
// nominal value is that of `a`.
Bound Hull(const Bound& a, const Bound& b);

// Bounds `function(a, b)` by its values at the four pairs of ends, which is
// right if the function is monotonic in each operand. The result is undefined
// unless both operands are finite.
template <typename Function>
Bound AtCorners(const Bound& a, const Bound& b, Function function) {
  if (!a.finite() || !b.finite()) return Bound::Undefined();
  const auto [low, high] =
      std::minmax({function(a.low, b.low), function(a.low, b.high),
                   function(a.high, b.low), function(a.high, b.high)});
  return {function(a.value, b.value), low, high};
}

// Returns the largest relative error of rounding a normal number to a float
// type.
inline double RoundingErrorOf(DataType type) {
  return std::ldexp(1.0, -FormatOf(type).precision);
}

// Rounds `value` to the nearest number of `format`, with ties to even. In a
// float format, a value that overflows becomes infinite.
double RoundTo(double value, const NumberFormat& format);

// Returns the bound of an element after it is written to a tensor of `type`.
// Floats round to nearest; integers and e8m0 may round either way.
Bound Stored(const Bound& bound, DataType type);

// Returns the bound of an element as the next op receives it. That covers both
// the rounded and the unrounded value, because a fused kernel may pass a result
// on without converting it to its tensor's `type`. The
// formulas cannot take a choice of an infinity and NaN, so that is undefined.
inline Bound AsIntermediate(const Bound& bound, DataType type) {
  if (bound.is_infinity_or_nan()) return Bound::Undefined(bound.value);
  return Hull(Stored(bound, type), bound);
}

// Rounds the low end down and the high end up to `format`. The result covers
// the value in a register of that format or a wider one, in any rounding mode.
Bound RoundedOutward(const Bound& bound, const NumberFormat& format);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_BOUND_H_
