// The bounds of single elements in rotary position embedding (RoPE). This
// header is also compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_ROPE_FORMULAS_H_
#define TENSORSIFT_ORACLE_ROPE_FORMULAS_H_

#include <cmath>

#include "engine/graph/graph.h"
#include "oracle/interval.h"
#include "oracle/unary.h"

namespace tensorsift::oracle {

// Computes elements of one RoPE op, forward or backward.
class Rotation {
 public:
  explicit Rotation(const Op& op)
      : scale_{static_cast<float>(op.Get("output_scale", 1.0))},
        compute_(op.compute),
        is_backward_(op.name == "rope_backward") {}

  // Returns the result in a column that is not rotated, only scaled.
  Bound Scaled(const Bound& x) const {
    return (Interval::From(x, compute_) * scale_).bound();
  }

  // Returns the result for `x`, which is rotated together with `other`.
  // `is_first` says whether x is the first of the pair. NVIDIA's formula has
  // one angle for both columns, so `angle` should cover the entries of both.
  Bound Rotated(const Bound& x, const Bound& other, bool is_first,
                const Bound& angle) const {
    const Interval theta = Interval::From(angle, compute_);
    const double error =
        theta.radius + kSineError * (1 + std::abs(theta.value));
    const Interval cosine{std::cos(theta.value), error, theta.unit};
    const Interval sine{
        std::sin(is_first == is_backward_ ? theta.value : -theta.value), error,
        theta.unit};
    return (Interval::From(x, compute_) * (cosine * scale_) +
            Interval::From(other, compute_) * (sine * scale_))
        .bound();
  }

 private:
  Interval scale_;
  DataType compute_;
  bool is_backward_;
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_ROPE_FORMULAS_H_
