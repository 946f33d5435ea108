// Rounds numbers and bounds to the float and integer formats that tensors and
// registers have.

#include "oracle/bound.h"

#include <bit>
#include <cstdint>

namespace tensorsift::oracle {
namespace {

constexpr int kDoubleBias = 1023;
constexpr int kDoubleFraction = 52;

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleFraction);
}

// Rounds `value` to the precision of a float format that is narrower than
// double, in the direction of `to_integer`. Overflow is left to the caller.
template <typename ToInteger>
double RoundWith(double value, const NumberFormat& format,
                 ToInteger to_integer) {
  if (!std::isfinite(value)) return value;
  const int exponent =
      static_cast<int>(std::bit_cast<uint64_t>(std::abs(value)) >>
                       kDoubleFraction) -
      kDoubleBias;
  const int step =
      std::max(exponent, format.min_exponent) - format.precision + 1;
  return to_integer(value * PowerOfTwo(-step)) * PowerOfTwo(step);
}

double RoundDown(double value, const NumberFormat& format) {
  const double rounded =
      RoundWith(value, format, [](double x) { return std::floor(x); });
  if (rounded < format.lowest) return -HUGE_VAL;
  return std::isfinite(value) ? std::min(rounded, format.highest) : value;
}

double RoundUp(double value, const NumberFormat& format) {
  // Rounding up is rounding the negated value down, except in an unsigned
  // format such as e8m0, which cannot hold the negated value.
  return format.lowest > 0
             ? RoundWith(value, format, [](double x) { return std::ceil(x); })
             : -RoundDown(-value, format);
}

bool IsDouble(const NumberFormat& format) {
  return format.precision > kDoubleFraction;
}

// Extends a bound to 0 if its nearer end is subnormal in f32, because kernels
// may flush such values to zero.
Bound AllowFlush(Bound bound, const NumberFormat& format) {
  constexpr double kSmallestNormal = 0x1p-126;
  if (IsDouble(format) || format.lowest > 0) return bound;
  if (bound.low > 0 && bound.low < kSmallestNormal) bound.low = 0;
  if (bound.high < 0 && bound.high > -kSmallestNormal) bound.high = 0;
  return bound;
}

// Whether the bound leaves the range of an integer type or an 8-bit float.
// cuDNN does not say whether such a value saturates, wraps or becomes NaN.
bool LeavesRange(const Bound& bound, const NumberFormat& format) {
  const bool inside =
      bound.low >= format.lowest && bound.high <= format.highest;
  return !inside && (format.storage_bits <= 8 || format.precision == 0);
}

// Admits both neighbouring integers, because cuDNN does not say how it rounds a
// fraction to an integer.
Bound AsInteger(const Bound& bound) {
  return {std::nearbyint(bound.value), std::floor(bound.low),
          std::ceil(bound.high)};
}

}  // namespace

Bound Hull(const Bound& a, const Bound& b) {
  if (a.must_be_nan() != b.must_be_nan()) return Bound::Undefined(a.value);
  return {a.value, std::min(a.low, b.low), std::max(a.high, b.high)};
}

double RoundTo(double value, const NumberFormat& format) {
  if (format.precision == 0) return std::nearbyint(value);
  if (IsDouble(format)) return value;
  const double rounded =
      RoundWith(value, format, [](double x) { return std::nearbyint(x); });
  return std::abs(rounded) > format.highest ? std::copysign(HUGE_VAL, value)
                                            : rounded;
}

Bound Stored(const Bound& bound, DataType type) {
  if (bound.absent()) return bound;
  const NumberFormat& format = FormatOf(type);
  if (LeavesRange(bound, format)) return Bound::Undefined(bound.value);
  if (format.precision == 0) return AsInteger(bound);
  // The hardware converts to e8m0 by rounding up or towards zero, never to
  // nearest, so both neighbouring powers of two are admitted.
  if (type == DataType::kE8m0) {
    Bound either = RoundedOutward(bound, format);
    either.value = RoundTo(bound.value, format);
    return either;
  }
  const double value = RoundTo(bound.value, format);
  if (bound.exact()) return AllowFlush(Bound::Exactly(value), format);
  return AllowFlush(
      {value, RoundTo(bound.low, format), RoundTo(bound.high, format)}, format);
}

Bound RoundedOutward(const Bound& bound, const NumberFormat& format) {
  if (LeavesRange(bound, format)) return Bound::Undefined(bound.value);
  if (format.precision == 0) return AsInteger(bound);
  if (!IsDouble(format)) {
    return AllowFlush({bound.value, RoundDown(bound.low, format),
                       RoundUp(bound.high, format)},
                      format);
  }
  // The oracle computes in double itself, so its own result may have been
  // rounded. Unless that is an integer below 2^52, each end moves out by one
  // unit in the last place.
  const bool proved = bound.exact() && bound.low == std::trunc(bound.low) &&
                      std::abs(bound.low) < 0x1p52;
  if (proved || !bound.finite()) return bound;
  return {bound.value, std::nextafter(bound.low, -HUGE_VAL),
          std::nextafter(bound.high, HUGE_VAL)};
}

}  // namespace tensorsift::oracle
