// The bounds of single elements in pooling and upsampling. This header is also
// compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_RESAMPLE_FORMULAS_H_
#define TENSORSIFT_ORACLE_RESAMPLE_FORMULAS_H_

#include <array>
#include <cmath>

#include "oracle/interval.h"

namespace tensorsift::oracle {

// Whether the element `tap` makes its pooling window's result undefined, as any
// element that is not finite does, except an exact infinity in max pooling.
// Callers handle a NaN first: cuDNN's frontend always asks pooling to propagate
// it.
inline bool MakesPoolingUndefined(const Bound& tap, bool is_max) {
  return !tap.finite() && !(is_max && tap.exact());
}

// Returns the bound of max pooling over a window that holds only padding. A
// kernel may start its maximum from minus infinity or from the type's lowest
// finite number.
inline Bound MaxOfEmptyWindow(DataType type) {
  return FormatOf(type).has_infinity
             ? Bound{-HUGE_VAL, -HUGE_VAL, FormatOf(type).lowest}
             : Bound::Absent();
}

// Returns an element of a twofold bilinear upsampling: the mean of four
// `pixels`. With cuDNN's window and padding, index j of the result lies at j /
// 2 in the input, on a pixel or halfway to the next. The four are the pixels at
// or before and at or after that point, along both axes.
inline Bound BilinearMean(const std::array<Bound, 4>& pixels,
                          DataType compute) {
  IntervalSum sum;
  for (const Bound& pixel : pixels)
    sum.Add(Interval::From(pixel, compute) * Interval{0.25});
  return sum.Total().bound();
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_RESAMPLE_FORMULAS_H_
