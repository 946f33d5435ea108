// Models how a plan may round the operands and the partial sums of a matrix
// product or a convolution. The inline functions are also compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_ACCUMULATOR_H_
#define TENSORSIFT_ORACLE_ACCUMULATOR_H_

#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>

#include "engine/graph/op_spec.h"
#include "engine/graph/plan.h"
#include "oracle/bound.h"

namespace tensorsift::oracle {

// The precision and range of the register in which a plan keeps a running sum.
// They determine how much rounding error the sum may have.
class Accumulator {
 public:
  explicit Accumulator(DataType type);
  // The least precise accumulator that the `compute` type, the op's operand
  // types and the plan's numerical notes permit.
  Accumulator(const Node& node, const Numerics& numerics, DataType compute);

  // Lowers the precision and range to those of `type`, wherever those are
  // smaller. An integer type changes nothing.
  void NarrowTo(DataType type);
  // Makes Error allow rounding even in sums of small integers. FFT and Winograd
  // plans need this, as they do not form the products one by one.
  void RuleOutExactness() { may_be_exact_ = false; }

  // Returns how far a computed sum of `terms` terms can be from the exact
  // `sum`, whatever the order of the additions and whether they round or
  // truncate. `magnitude` is the sum of the terms' absolute values, and
  // `integers` says that every term is an integer. The result is infinite if a
  // partial sum may overflow.
  double Error(double sum, double magnitude, int64_t terms,
               bool integers) const {
    // No partial sum is larger in magnitude than the sum of all positive terms
    // or of all negative terms. `largest` is the greater of those two.
    const double largest = (magnitude + std::abs(sum)) / 2;
    if (!(largest <= highest_)) return HUGE_VAL;
    const auto exact_up_to = static_cast<double>(int64_t{1} << precision_);
    if (may_be_exact_ && integers && largest <= exact_up_to) return 0;
    return RelativeError(terms) * magnitude +
           static_cast<double>(terms + 2) * underflow_;
  }

  // Returns the error of a sum of `terms` terms, as a share of its largest
  // partial sum. A step that truncates loses at most one unit in the last place
  // of a partial sum. Two steps more than there are terms cover the rounding of
  // the terms and the result.
  double RelativeError(int64_t terms) const {
    return static_cast<double>(terms + 2) * 2 /
           static_cast<double>(int64_t{1} << precision_);
  }

 private:
  // Significant bits, including the implicit one.
  int precision_;
  // The largest finite value that the register holds.
  double highest_;
  // The absolute error that one step may make on a subnormal value.
  double underflow_;
  bool may_be_exact_ = true;
};

// The formats to which a plan may convert one operand of a product before it
// multiplies, such as TF32 or f16 for an f32 operand.
class Narrowing {
 public:
  Narrowing() = default;  // Converts nothing.
  Narrowing(const Node& node, const Numerics& numerics, int operand,
            DataType compute);

  // Widens an element's bound to cover its value after any of the conversions.
  Bound operator()(Bound bound) const {
    if (only_f32_ && bound.exact() && IsNormalF32(bound.low)) return bound;
    // Integers up to 7 are taken to convert exactly. Most generated data
    // consists of them, so this shortcut saves most of the work.
    if (bound.exact() && std::abs(bound.low) <= 7 &&
        bound.low == static_cast<int>(bound.low))
      return bound;
    for (int i = 0; i < count_; ++i) bound = RoundedOutward(bound, formats_[i]);
    return bound;
  }

 private:
  static bool IsNormalF32(double value) {
    return std::abs(value) >= FLT_MIN && std::abs(value) <= FLT_MAX &&
           static_cast<float>(value) == value;
  }

  std::array<NumberFormat, 4> formats_{};
  int count_ = 0;
  // True if f32 is the only entry of `formats_`.
  bool only_f32_ = false;
};

// Returns the error factor of an FFT or Winograd convolution, or 0 for any
// other plan. Such a transform spreads the rounding of its largest inputs over
// all outputs, so each output may be off by this factor, times the image's
// largest magnitude, times the largest Euclidean norm of a filter (in wgrad, of
// a channel of dy).
double TransformErrorFactor(const Node& node, const Numerics& numerics);

// Whether the plan may round a convolution's result to f16. Some engines that
// convert f32 inputs run a kernel that is f16 throughout, and then convert its
// result back to f32.
bool MayRoundResultToF16(const Node& node, const Numerics& numerics);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_ACCUMULATOR_H_
