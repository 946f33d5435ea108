// Single elements of pooling and upsampling. The GPU compiles this too.

#ifndef TENSORSIFT_ORACLE_RESAMPLE_FORMULAS_H_
#define TENSORSIFT_ORACLE_RESAMPLE_FORMULAS_H_

#include <array>
#include <cmath>

#include "oracle/interval.h"

namespace tensorsift {

// The frontend always asks pooling to pass a NaN on. A maximum orders the
// infinities, and an average of them is left open.
inline bool EndsPooling(const Bound& tap, bool is_max) {
  return !tap.finite() && !(is_max && tap.exact());
}

// The maximum of padding alone, which a kernel may start from the lowest
// number.
inline Bound MaximumOfNothing(DataType type) {
  return FormatOf(type).has_infinity
             ? Bound{-HUGE_VAL, -HUGE_VAL, FormatOf(type).lowest}
             : Bound::Absent();
}

// Twofold. With cuDNN's window and padding, place j of the result lies at j /
// 2: on a pixel, or halfway to the next. It takes the pixels at or before the
// place and at or after it, along both axes.
inline Bound Interpolated(const std::array<Bound, 4>& pixels,
                          DataType compute) {
  IntervalSum sum;
  for (const Bound& pixel : pixels)
    sum.Add(Interval::From(pixel, compute) * Interval{0.25});
  return sum.Total().bound();
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_RESAMPLE_FORMULAS_H_
