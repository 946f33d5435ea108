#include "oracle/bound.h"

#include <bit>
#include <cstdint>

namespace tensorsift {
namespace {

constexpr int kDoubleBias = 1023;
constexpr int kDoubleFraction = 52;

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleFraction);
}

// Rounds to a float format narrower than double, with no upper limit.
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
  // A format without a sign has no mirror image to round down in.
  return format.lowest > 0
             ? RoundWith(value, format, [](double x) { return std::ceil(x); })
             : -RoundDown(-value, format);
}

bool IsDouble(const NumberFormat& format) {
  return format.precision > kDoubleFraction;
}

// Kernels may flush to zero what is subnormal in f32.
Bound AllowFlush(Bound bound, const NumberFormat& format) {
  constexpr double kSmallestNormal = 0x1p-126;
  if (IsDouble(format) || format.lowest > 0) return bound;
  if (bound.low > 0 && bound.low < kSmallestNormal) bound.low = 0;
  if (bound.high < 0 && bound.high > -kSmallestNormal) bound.high = 0;
  return bound;
}

// cuDNN does not say how a fraction becomes an integer, nor whether a value out
// of range saturates, wraps or becomes NaN in an integer or an 8-bit float.
bool LeavesRange(const Bound& bound, const NumberFormat& format) {
  const bool inside =
      bound.low >= format.lowest && bound.high <= format.highest;
  return !inside && (format.storage_bits <= 8 || format.precision == 0);
}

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
  // The hardware converts to it upwards or towards zero, and never to the
  // nearest.
  if (type == DataType::kE8m0) {
    Bound either = Held(bound, format);
    either.value = RoundTo(bound.value, format);
    return either;
  }
  const double value = RoundTo(bound.value, format);
  if (bound.exact()) return AllowFlush(Bound::Exactly(value), format);
  return AllowFlush(
      {value, RoundTo(bound.low, format), RoundTo(bound.high, format)}, format);
}

Bound Held(const Bound& bound, const NumberFormat& format) {
  if (LeavesRange(bound, format)) return Bound::Undefined(bound.value);
  if (format.precision == 0) return AsInteger(bound);
  if (!IsDouble(format)) {
    return AllowFlush({bound.value, RoundDown(bound.low, format),
                       RoundUp(bound.high, format)},
                      format);
  }
  // The oracle's own doubles may have rounded, unless they hold a small
  // integer.
  const bool proved = bound.exact() && bound.low == std::trunc(bound.low) &&
                      std::abs(bound.low) < 0x1p52;
  if (proved || !bound.finite()) return bound;
  return {bound.value, std::nextafter(bound.low, -HUGE_VAL),
          std::nextafter(bound.high, HUGE_VAL)};
}

}  // namespace tensorsift
