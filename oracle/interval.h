// Scalar arithmetic that tracks a bound on its own rounding error. It serves
// the ops that are a short formula, such as norms, pooling and RoPE.

#ifndef TENSORSIFT_ORACLE_INTERVAL_H_
#define TENSORSIFT_ORACLE_INTERVAL_H_

#include <algorithm>
#include <cmath>

#include "oracle/bound.h"

namespace tensorsift::oracle {

// A number `value` +/- `radius`. Each operator propagates its operands' radii
// and adds the rounding error of one step in the compute type.
struct Interval {
  double value = 0;
  double radius = 0;
  // The relative error of one arithmetic step on this number: two units in the
  // last place of the compute type. It is 0 for a constant.
  double unit = 0;

  // Converts a bound to the `compute` type. A bound that is not finite gets the
  // value NaN, which makes all that is computed from it undefined.
  static Interval From(const Bound& bound, DataType compute) {
    const double unit = std::ldexp(1.0, 2 - FormatOf(compute).precision);
    const Bound held = RoundedOutward(bound, FormatOf(compute));
    return held.finite()
               ? Interval{held.value, held.radius(), unit}
               : Interval{std::numeric_limits<double>::quiet_NaN(), 0, unit};
  }
  Bound bound() const { return Bound::Around(value, radius); }
  // The largest magnitude in the interval.
  double size() const { return std::abs(value) + radius; }
  // Whether this is an exact integer that the compute type holds with two bits
  // to spare, so that a step that produces it does not round.
  bool IsSmallInteger() const {
    return radius == 0 && value == std::trunc(value) &&
           std::abs(value) * unit <= 1;
  }

  // Adds the rounding error of one step, and 2^-126 in case a subnormal is
  // flushed to zero. A value that may overflow f32 becomes undefined.
  Interval Rounded() const {
    if (IsSmallInteger()) return *this;
    return {value,
            size() < 0x1p127 ? radius + unit * size() + 0x1p-126 : HUGE_VAL,
            unit};
  }
};

inline Interval operator+(const Interval& a, const Interval& b) {
  return Interval{a.value + b.value, a.radius + b.radius,
                  std::max(a.unit, b.unit)}
      .Rounded();
}
inline Interval operator-(const Interval& a) {
  return {-a.value, a.radius, a.unit};
}
inline Interval operator-(const Interval& a, const Interval& b) {
  return a + -b;
}
inline Interval operator*(const Interval& a, const Interval& b) {
  return Interval{a.value * b.value,
                  a.radius * b.size() + std::abs(a.value) * b.radius,
                  std::max(a.unit, b.unit)}
      .Rounded();
}
// A kernel may multiply by a rounded reciprocal instead of dividing, so a
// quotient has the error of two steps and is never taken to be exact.
inline Interval operator/(const Interval& a, double divisor) {
  return {a.value / divisor,
          (a.radius + 2 * a.unit * a.size()) / std::abs(divisor), a.unit};
}

// Returns 1 / sqrt(a). The function is convex and falling, so the low end of
// `a` gives the largest error. The root and the division add a step each.
inline Interval InverseRoot(const Interval& a) {
  const double value = 1 / std::sqrt(a.value);
  const double highest =
      a.value > a.radius ? 1 / std::sqrt(a.value - a.radius) : HUGE_VAL;
  return {value, highest * (1 + 2 * a.unit) - value, a.unit};
}

// Accumulates a sum of intervals, with an error bound that holds for any order
// of the additions.
class IntervalSum {
 public:
  void Add(const Interval& term) {
    IntervalSum one;
    one.sum_ = term;
    one.magnitude_ = term.size();
    one.integers_ = term.IsSmallInteger();
    one.terms_ = 1;
    Merge(one);
  }
  void Merge(const IntervalSum& other) {
    sum_ = {sum_.value + other.sum_.value, sum_.radius + other.sum_.radius,
            std::max(sum_.unit, other.sum_.unit)};
    magnitude_ += other.magnitude_;
    integers_ = integers_ && other.integers_;
    terms_ += other.terms_;
  }
  // Returns the sum. It is exact if the terms are integers and the sum of their
  // magnitudes is small enough for the compute type.
  Interval Total() const {
    if (integers_ && magnitude_ * sum_.unit <= 1) return sum_;
    return SumInAnyOrder().Rounded();
  }
  // Returns the mean of the terms. It is not exact even on integers, because a
  // kernel that keeps a running mean rounds at every step.
  Interval Mean() const { return SumInAnyOrder() / terms_; }
  // Returns the sum with the larger error that it has if a kernel computes the
  // mean first, and multiplies that by the number of terms.
  Interval TotalViaMean() const { return Mean() * Interval{terms_}; }

 private:
  // Each addition may lose one unit in the last place of a partial sum, which
  // is at most `magnitude_`. A GPU splits a long sum among its threads, so no
  // term is taken to pass through more than kLongestChain additions. If the
  // magnitude is near f32's limit the sum is undefined,
  // since terms that cancel in the end may overflow on the way.
  Interval SumInAnyOrder() const {
    constexpr double kLongestChain = 0x1p13;
    return {sum_.value,
            magnitude_ < 0x1p127
                ? sum_.radius + std::min(terms_, kLongestChain) * sum_.unit /
                                    2 * magnitude_
                : HUGE_VAL,
            sum_.unit};
  }

  Interval sum_;
  double magnitude_ = 0;
  double terms_ = 0;
  bool integers_ = true;
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_INTERVAL_H_
