#ifndef TENSORSIFT_ORACLE_BOUND_H_
#define TENSORSIFT_ORACLE_BOUND_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "engine/graph/data_type.h"

namespace tensorsift {
// What one element may be. The ends are kept apart, rather than as one radius,
// because rounding each of them leaves an exact result exact.
struct Bound {
  // A NaN that arithmetic does not make.
  static constexpr uint64_t kAbsentBits = 0x7ffc000000000000;

  double value = 0;  // What exact arithmetic gives, rounded at each tensor.
  double low = 0;
  double high = 0;

  static Bound Exactly(double value) { return {value, value, value}; }
  // Anything passes, NaN included.
  static Bound Undefined(
      double value = std::numeric_limits<double>::quiet_NaN()) {
    return {value, -HUGE_VAL, HUGE_VAL};
  }
  // No part of the result, such as a row of padding. Anything passes, and it
  // does not count against
  // the check as an undefined element does.
  static Bound Absent() {
    return Undefined(std::bit_cast<double>(kAbsentBits));
  }
  // Undefined unless both are finite.
  static Bound Around(double value, double radius) {
    return std::isfinite(value) && std::isfinite(radius)
               ? Bound{value, value - radius, value + radius}
               : Undefined(value);
  }

  bool exact() const { return low == high; }
  bool must_be_nan() const { return std::isnan(low); }
  bool undefined() const { return low == -HUGE_VAL && high == HUGE_VAL; }
  bool absent() const { return std::bit_cast<uint64_t>(value) == kAbsentBits; }
  bool finite() const { return std::isfinite(low) && std::isfinite(high); }
  double radius() const {
    return exact() ? 0 : std::max(high - value, value - low);
  }
  bool Contains(double x) const { return low <= x && x <= high; }

  bool Admits(double x) const {
    return std::isnan(x) ? must_be_nan() || undefined() : Contains(x);
  }
};

// A tensor's elements in row-major order.
using Bounds = std::vector<Bound>;

// Admits what either does, and keeps the value of the first.
Bound Hull(const Bound& a, const Bound& b);

// To nearest, ties to even. A float that overflows becomes infinite.
double RoundTo(double value, const NumberFormat& format);

// After conversion to a tensor of this type.
Bound Stored(const Bound& bound, DataType type);

// As the next op gets it: a fused kernel may pass a result on without rounding
// it to its type.
inline Bound PassedOn(const Bound& bound, DataType type) {
  return Hull(Stored(bound, type), bound);
}

// In a register of this format or a wider one, however it was rounded.
Bound Held(const Bound& bound, const NumberFormat& format);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_BOUND_H_
