// Says what NaN and infinities among a product's operands demand of its result,
// if the plan promises to propagate NaN. The Eigen oracle and the GPU reference
// share it.

#ifndef TENSORSIFT_ORACLE_NON_FINITE_H_
#define TENSORSIFT_ORACLE_NON_FINITE_H_

#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/graph/op_spec.h"
#include "engine/graph/plan.h"
#include "oracle/bound.h"

namespace tensorsift::oracle {

// Whether the op is a matmul or a convolution.
inline bool IsPlainProduct(const Node& node) {
  return node.spec->family == Family::kMatmul ||
         node.spec->family == Family::kConv;
}

// Whether an infinite term keeps its sign in the plan's sums. The transforms of
// FFT and Winograd plans add and subtract the operands before they multiply.
inline bool KeepsInfinities(const Numerics& numerics) {
  return !numerics.fft && !numerics.winograd;
}

// What is certain about one factor of a term. The default demands nothing of
// the term. It stands for a factor of unknown sign, and for padding, which a
// plan may either skip or multiply as a zero.
struct Factor {
  // An infinity counts as a finite number unless `keeps_infinities` is set.
  static Factor Of(const Bound& bound, bool keeps_infinities) {
    if (bound.must_be_nan()) return {.is_nan = true};
    if (bound.low == 0 && bound.high == 0) return {.is_zero = true};
    return {.sign = static_cast<int8_t>((bound.low >= 0) - (bound.high <= 0)),
            .is_infinite =
                keeps_infinities && bound.exact() && std::isinf(bound.low)};
  }

  int8_t sign = 0;  // 1 or -1 if all values other than 0 have that sign.
  bool is_infinite = false;
  bool is_zero = false;
  bool is_nan = false;
};

// Which terms that are not finite a sum has. A term that is NaN counts as both
// infinities, because their sum is NaN too.
struct NonFiniteTerms {
  bool any() const { return has_positive || has_negative; }

  // Returns the bound of a sum that has such terms, whatever its other terms
  // are. NVIDIA promises nothing of an infinity, which becomes NaN when it
  // meets the zeros of padding or a partial sum that has overflowed.
  Bound bound() const {
    if (has_positive && has_negative)
      return Bound::Exactly(std::numeric_limits<double>::quiet_NaN());
    return Bound::InfinityOrNan(has_positive ? HUGE_VAL : -HUGE_VAL);
  }

  bool has_positive = false;
  bool has_negative = false;
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_NON_FINITE_H_
