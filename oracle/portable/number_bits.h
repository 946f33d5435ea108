// Converts between numbers and their bits in a NumberFormat. Reproducers hold
// this text, so it must keep to the limits that split_mix.h lists.

#ifndef TENSORSIFT_ORACLE_PORTABLE_NUMBER_BITS_H_
#define TENSORSIFT_ORACLE_PORTABLE_NUMBER_BITS_H_

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "engine/graph/data_type.h"

namespace tensorsift::oracle {

template <typename To, typename From>
To BitCast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Returns a mask of the lowest `bits` bits.
inline uint64_t LowBits(int bits) {
  return bits == 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
}

// The exponent must be that of a normal double.
inline double TwoToThe(int exponent) {
  return BitCast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// Clamps the value to the format's range. NaN and the infinities stay only if
// the format has them; NaN otherwise counts as 0.
inline double Saturated(double value, const NumberFormat& format) {
  if (isnan(value) && !format.has_nan()) value = 0;
  if (isinf(value) && format.has_infinity) return value;
  if (value < format.lowest) return format.lowest;
  return value > format.highest ? format.highest : value;
}

// Returns the bits of the format's nearest number, with ties to even. A finite
// value must lie within the format's range.
inline uint64_t Encode(double value, const NumberFormat& format) {
  const int bits = format.storage_bits;
  if (format.precision == 0)
    return static_cast<int64_t>(rint(value)) & LowBits(bits);
  if (bits == 64) return BitCast<uint64_t>(value);
  if (bits == 32) return BitCast<uint32_t>(static_cast<float>(value));
  // E8M0 is a bare exponent, without a sign or a zero.
  const bool is_e8m0 = format.precision == 1;
  if (isnan(value)) return LowBits(is_e8m0 ? bits : bits - 1);
  const int fraction = format.precision - 1;
  const uint64_t sign = BitCast<uint64_t>(value) >> 63 << (bits - 1);
  if (isinf(value)) return sign | (LowBits(bits - 1) & ~LowBits(fraction));
  int exponent = static_cast<int>(BitCast<uint64_t>(fabs(value)) >> 52) - 1023;
  if (exponent < format.min_exponent) exponent = format.min_exponent;
  // Adding `shift` rounds the value to a whole number of the format's last
  // places, and leaves that number in the low bits of the sum.
  const double shift = TwoToThe(exponent - fraction + 52);
  const uint64_t significand =
      BitCast<uint64_t>(fabs(value) + shift) - BitCast<uint64_t>(shift);
  return sign | (((exponent - format.min_exponent) << fraction) + significand -
                 is_e8m0);
}

inline double Decode(uint64_t code, const NumberFormat& format) {
  const int bits = format.storage_bits;
  if (format.precision == 0)
    return format.lowest == 0
               ? static_cast<double>(code)
               : static_cast<int64_t>(code << (64 - bits)) >> (64 - bits);
  if (bits == 64) return BitCast<double>(code);
  if (bits == 32) return BitCast<float>(static_cast<uint32_t>(code));
  if (format.precision == 1)
    return code == 255 ? NAN : TwoToThe(static_cast<int>(code) - 127);
  // The exponent and the fraction go where a double has them, and a power of
  // two corrects the exponent's bias. That holds for subnormals too.
  const uint64_t fields = (code & LowBits(bits - 1)) << (53 - format.precision);
  double value = BitCast<double>(fields) * TwoToThe(1022 + format.min_exponent);
  if (value > format.highest) value = fields << 12 == 0 ? INFINITY : NAN;
  return (code >> (bits - 1) & 1) != 0 ? -value : value;
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_PORTABLE_NUMBER_BITS_H_
