// The scalar steps of norms and their gradients, with their error bounds. This
// header is also compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_NORM_FORMULAS_H_
#define TENSORSIFT_ORACLE_NORM_FORMULAS_H_

#include <array>

#include "oracle/interval.h"

namespace tensorsift::oracle {

// The epsilon that a norm is given when its inputs are generated.
inline constexpr double kNormEpsilon = 0x1p-10;

// Converts an element of a norm's operand to the compute type. A huge element
// becomes undefined.
inline Interval NormOperand(const Bound& bound, DataType compute) {
  // A kernel multiplies up to three operands in an order of its own choosing.
  // Three factors above 2^42 may overflow f32.
  constexpr double kLargestFactor = 0x1p42;
  Interval interval = Interval::From(bound, compute);
  if (interval.size() > kLargestFactor) interval.radius = HUGE_VAL;
  return interval;
}

struct Moments {
  Interval mean;
  Interval variance;
};

// Returns a group's mean and variance from the sums of its elements and their
// squares. The variance is the mean square less the squared mean, which has the
// largest error of the usual formulas, so its bound covers the others. Without
// `centres`, as in an RMS norm, the mean is 0.
inline Moments MomentsOf(const IntervalSum& sum, const IntervalSum& squares,
                         bool centres) {
  const Interval mean = centres ? sum.Mean() : Interval();
  return {mean, squares.Mean() - mean * mean};
}
inline Moments MomentsOf(const Interval& sum, const Interval& squares,
                         double count) {
  const Interval mean = sum / count;
  return {mean, squares / count - mean * mean};
}

// Returns (x - mean) * inverse. A kernel may compute x * inverse - mean *
// inverse instead, so the error grows with the magnitudes of x and the mean,
// and not just with their difference.
inline Interval Standardised(const Interval& x, const Interval& mean,
                             const Interval& inverse) {
  Interval centred = x - mean;
  centred.radius += 2 * x.unit * (x.size() + mean.size());
  return centred * inverse;
}

// Returns the next value of a running statistic: (1 - momentum) * before +
// momentum * now.
inline Interval RunningAverage(const Interval& before, const Interval& now,
                               const Interval& momentum) {
  Interval blended = (Interval{1} - momentum) * before + momentum * now;
  blended.radius += before.unit * before.size();
  return blended;
}

// Returns the next running variance, which is updated with the unbiased
// variance of `count` elements. A single element has none, so the result is
// then absent.
inline Bound NextVariance(const Interval& before, const Moments& moments,
                          double count, const Interval& momentum) {
  return count > 1
             ? RunningAverage(before, moments.variance / ((count - 1) / count),
                              momentum)
                   .bound()
             : Bound::Absent();
}

// Returns the factors a, b and c with which dbn_weight expresses dx as a * dy +
// b * x + c. `shift` is the group's mean of dy * scale, and `stretch` is its
// mean of dy * scale * the standardised x.
inline std::array<Interval, 3> DxCoefficients(const Interval& mean,
                                              const Interval& inverse,
                                              const Interval& scale,
                                              const Interval& shift,
                                              const Interval& stretch) {
  const Interval b = -(inverse * inverse * stretch);
  return {inverse * scale, b, -(b * mean) - inverse * shift};
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_NORM_FORMULAS_H_
