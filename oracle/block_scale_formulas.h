// The bounds of single elements and scales in block-scaled quantization and
// dequantization. This header is also compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_BLOCK_SCALE_FORMULAS_H_
#define TENSORSIFT_ORACLE_BLOCK_SCALE_FORMULAS_H_

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/graph/op_spec.h"
#include "oracle/bound.h"

namespace tensorsift::oracle {

// Returns the extra relative error of a dequantized tensor that only feeds
// later ops and has a 16-bit compute type, and otherwise 0. A fused product may
// apply the scale to each block's sum instead of its terms. It then rounds that
// sum to the compute type twice, before and after scaling.
inline double DequantizeRelativeError(const Node& node) {
  return Is16BitFloat(node.op->compute) && !node.out[0]->output
             ? std::ldexp(2.0, -FormatOf(node.op->compute).precision)
             : 0;
}

// Returns the bound of x * scale. `relative_error` comes from
// DequantizeRelativeError.
inline Bound Dequantized(const Bound& x, const Bound& scale, DataType compute,
                         double relative_error) {
  const Bound scaled =
      RoundedOutward(AtCorners(x, scale, std::multiplies()), FormatOf(compute));
  if (relative_error == 0 || !scaled.finite()) return scaled;
  return Bound::Around(
      scaled.value, scaled.radius() + relative_error * std::abs(scaled.value));
}

// Returns the bound of max(amax, |x|).
inline Bound LargerAmax(const Bound& amax, const Bound& x) {
  return AtCorners(amax, Bound::Around(std::abs(x.value), x.radius()),
                   [](double a, double b) { return std::max(a, b); });
}

// Returns the bound of a block's scale: the block's largest magnitude `amax`
// divided by the largest number of the `result` type. An 8-bit scale must be
// rounded up, and a wider one may be rounded either way.
inline Bound BlockScale(const Bound& amax, DataType result, DataType scale) {
  const double highest = FormatOf(result).highest;
  const Bound exact = Bound::Around(
      amax.value / highest, (amax.radius() + 0x1p-21 * amax.high) / highest);
  const Bound either = RoundedOutward(exact, FormatOf(scale));
  if (!either.finite() || FormatOf(scale).storage_bits > 8) return either;
  const auto up = [&](double x) {
    return RoundedOutward(Bound::Exactly(x), FormatOf(scale)).high;
  };
  return {up(exact.value), up(exact.low), either.high};
}

// Returns the bound of x / scale, clamped to the range of the `result` type but
// not yet rounded to it. It is undefined if the scale may be 0.
inline Bound Quantized(const Bound& x, const Bound& scale, DataType result) {
  if (!(scale.low > 0)) return Bound::Undefined();
  const double highest = FormatOf(result).highest;
  return AtCorners(
      Bound::Around(x.value, x.radius() + 0x1p-21 * std::abs(x.value)), scale,
      [&](double a, double b) { return std::clamp(a / b, -highest, highest); });
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_BLOCK_SCALE_FORMULAS_H_
