// The constants of an attention op and the error formulas of its scalar steps.
// The Eigen oracle and the GPU reference share them.

#ifndef TENSORSIFT_ORACLE_ATTENTION_CONSTANTS_H_
#define TENSORSIFT_ORACLE_ATTENTION_CONSTANTS_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <absl/functional/function_ref.h>

#include "engine/graph/topology.h"
#include "oracle/accumulator.h"
#include "oracle/unary.h"

namespace tensorsift::oracle {

// The relative error allowed for each scalar f32 step of attention, such as
// scaling a score, adding a bias or taking an exponential. It is four units in
// the last place of f32.
inline constexpr double kScoreError = 0x1p-21;

// The scale factors that FP8 attention is given as operands. They are all 1 in
// other kinds of attention.
struct Fp8Scales {
  // The factors that turn the stored q, k, v, o and do into their real values.
  std::array<double, 5> descale = {1, 1, 1, 1, 1};
  // The probabilities are multiplied by `p`, rounded to FP8, and then
  // multiplied by `p_back`.
  double p = 1;
  double p_back = 1;
  // The gradient of the scores is multiplied by `slope`, rounded to FP8, and
  // then multiplied by `slope_back`.
  double slope = 1;
  double slope_back = 1;
  // The factors applied to o, or to dq, dk and dv, before they are stored.
  std::array<double, 3> result = {1, 1, 1};
};

// The rounding error that a plan may make in one head's contribution (its
// share) to a result, before it adds the contributions of several heads.
struct ShareRounding {
  double relative = 0;
  // An absolute error, for shares that are subnormal.
  double underflow = 0;

  // Returns `sum` plus a share of `value` +/- `radius`, widened by the share's
  // rounding. An absent `sum` counts as 0.
  Bound Add(Bound sum, double value, double radius) const {
    if (sum.absent()) sum = Bound::Exactly(0);
    return Bound::Around(sum.value + value,
                         sum.radius() + radius +
                             relative * (std::abs(value) + radius) + underflow);
  }
};
// The rounding of each head's contribution to the gradient of a bias or of a
// sink.
inline constexpr ShareRounding kBiasShareRounding = {0x1p-20};

// The scales and rounding errors of one attention op, which are the same for
// all of its heads.
struct AttentionConstants {
  // `scalar` must return the value of an operand that has a single element.
  AttentionConstants(const Node& node, const Numerics& numerics,
                     absl::FunctionRef<double(const Tensor&)> scalar);

  // Returns how each head's contribution to dq, dk or dv may be rounded.
  // `result` is that gradient's position among the op's results.
  ShareRounding GradientRounding(const Node& node, size_t result) const;
  // Returns what `result` must hold in the rows past a batch's sequence length.
  // NVIDIA's tests demand zeros in dq, dk and dv and minus infinity in the
  // statistics. Other results, ragged ones and FP8's may hold anything there.
  Bound PaddingOf(const Node& node, const Tensor& result) const;
  // Returns the bound of FP8's amax of the probabilities, given the `largest`
  // probability in the rows that have keys. cuDNN may give a probability of 1
  // to a row that has no keys or lies past its batch's length.
  Bound AmaxOfWeights(Bound largest) const {
    if (has_empty_rows)
      largest.high = std::max(largest.high, 1 + 4 * kScoreError);
    return largest;
  }
  // How many roundings of the probabilities reach o. With 16-bit operands a
  // kernel may also normalise by the sum of the rounded weights, which is a
  // second one. FP8's graph prescribes a single rounding.
  int forward_roundings() const { return is_fp8 ? 1 : 2; }

  // The factor on the product of q and k.
  double scale;
  Accumulator accumulator;
  bool is_fp8;
  Fp8Scales fp8;
  // The factor on the probabilities that dropout keeps.
  double dropout_scale;
  // Scores become cap * tanh(score / cap). 0 means that there is no cap.
  double soft_cap = 0;
  // The factor on the statistics: log2(e) if they are in base 2.
  double stats_scale = 1;
  // The factor on the dot product of a row of do with the same row of o, which
  // the backward pass subtracts from the probabilities' gradient.
  double row_dot_scale = 1;
  // These three describe the type to which probabilities and their gradients
  // are rounded for the next matrix product: the relative error of a rounding,
  // the absolute error on a subnormal, and the largest finite value.
  double rounding = 0;
  double underflow = 0;
  double highest = HUGE_VAL;
  // Whether some row may have no keys, or lie past its batch's length.
  bool has_empty_rows = false;
  // Whether the plan may leave the statistics undefined past a batch's length.
  bool leaves_padded_stats = false;
};

// An attribute that CutAttention sets on the smaller op when the result is
// ragged in the original graph, so that PaddingOf treats both ops alike.
inline constexpr const char* kIsCutFromRagged = "is_cut_from_ragged";

// Whether each element of v and of do is drawn from the case's seed,
// independently of all other elements of the op's operands. If some of them
// satisfy IsNegativeFraction and no operand has a radius, the errors of o, dq,
// dk and dv are then bounded by a Scatter.
//
// A term of o has an element of v as a factor, and a term of dk or dv a row of
// do. A term of dq has the factor do . (v - o), in which o is a mean of many
// rows of v wherever the Scatter is the tighter bound, and so is small.
bool HasIndependentDraws(const Node& node, const Topology& topology);
// An attribute in which CutAttention records HasIndependentDraws of the
// original op.
inline constexpr const char* kHasIndependentDraws = "has_independent_draws";

// An attention score after the score modifier has multiplied it by a factor and
// applied the soft cap, together with the modifier's derivative (`slope`).
struct ModifiedScore {
  // `radius` and `factor_radius` are the errors of `score` and `factor`. A
  // `cap` of 0 means that there is no soft cap.
  static ModifiedScore Of(double score, double radius, double factor,
                          double factor_radius, double cap) {
    const double largest = std::abs(factor) + factor_radius;
    const double center = score * factor;
    radius = radius * largest + std::abs(score) * factor_radius +
             2 * kScoreError * std::abs(center);
    if (cap == 0) return {center, radius, factor, factor_radius};
    const double tanh = std::tanh(center / cap);
    // The slope of tanh is at most 1, so it does not enlarge its argument's
    // error. The derivative 1 - tanh^2 moves by at most twice tanh's error.
    const double error = radius / std::abs(cap) + kTanhError;
    return {cap * tanh, std::abs(cap) * error, factor * (1 - tanh * tanh),
            2 * error * largest + factor_radius};
  }

  double center;
  double radius;
  double slope;
  double slope_radius;
};

// Returns ALiBi's slope for each head. A head adds its slope times (key index -
// row index) to each score. The list is empty if the op does not use ALiBi.
std::vector<double> PositionSlopes(const Node& node);

// The normalisation of one row of a softmax, with its error. A row with neither
// a key nor a sink has the output 0, the sum 0, and minus infinity for its
// maximum and its statistics.
struct SoftmaxRow {
  // `top` is the row's largest score, `sum` is the sum of exp(score - top), and
  // `score_error` is the largest absolute error of any score.
  static SoftmaxRow Of(double top, double sum, double score_error,
                       int64_t keys) {
    if (top == -HUGE_VAL) return {top, 0, 0, 0};
    score_error += kScoreError * (1 + std::abs(top));
    // Score errors of up to `score_error` change a weight's numerator and its
    // denominator by a factor of up to exp(score_error) each. Every addition in
    // the f32 sum adds up to 2^-23, and 8 more such units cover the other
    // steps.
    return {
        top, sum, score_error,
        std::expm1(2 * score_error) + static_cast<double>(keys + 8) * 0x1p-23};
  }
  bool is_empty() const { return top == -HUGE_VAL; }
  Bound Max() const {
    return is_empty() ? Bound::Exactly(top) : Bound::Around(top, score_error);
  }
  Bound SumExp() const { return Bound::Around(sum, sum * relative); }
  // Returns the bound of the row's log-sum-exp times `scale`. A relative error
  // in the sum is an absolute error in its logarithm.
  Bound Stats(double scale) const {
    if (is_empty()) return Max();
    const double stats = top + std::log(sum);
    return Bound::Around(
        stats * scale,
        (relative + 4 * kScoreError * (1 + std::log(sum))) * scale);
  }

  double top;
  double sum;
  double score_error;
  double relative;  // The relative error of each normalised weight.
};

// Accumulates the bound of the largest magnitude (amax) among some elements.
class Amax {
 public:
  void Add(const Bound& bound) {
    if (bound.absent()) return;
    const double size = std::abs(bound.value);
    Amax one;
    one.bound_ = bound.finite()
                     ? Bound{size, size - bound.radius(), size + bound.radius()}
                     : Bound::Undefined();
    Merge(one);
  }
  void Merge(const Amax& other) {
    const Bound& more = other.bound_;
    bound_ = more.finite() && bound_.finite()
                 ? Bound{std::max(bound_.value, more.value),
                         std::max(bound_.low, more.low),
                         std::max(bound_.high, more.high)}
                 : Bound::Undefined();
  }
  const Bound& bound() const { return bound_; }

 private:
  Bound bound_;
};

// Returns the bound of an element of an FP8 result after it is multiplied by
// the result's `scale`.
inline Bound ScaledResult(const Bound& bound, double scale) {
  if (bound.absent()) return bound;
  return Bound::Around(
      bound.value * scale,
      (bound.radius() + kScoreError * std::abs(bound.value)) * std::abs(scale));
}

// Whether it is plausible that dropout kept `kept` of `count` weights, each
// with probability `keep`. It allows 8 standard deviations, of at most
// sqrt(count) / 2 each, and a probability that is quantised in steps of 1/256.
inline bool IsPlausibleShare(double kept, double count, double keep) {
  constexpr double kDeviations = 8;
  constexpr double kThresholdStep = 1.0 / 256;
  return std::abs(kept - keep * count) <=
         kDeviations * std::sqrt(count) / 2 + kThresholdStep * count;
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_ATTENTION_CONSTANTS_H_
