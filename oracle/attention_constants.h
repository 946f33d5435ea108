// What Eigen's attention and the GPU's share: the constants of an op, and the
// errors of its scalar steps.

#ifndef TENSORSIFT_ORACLE_ATTENTION_CONSTANTS_H_
#define TENSORSIFT_ORACLE_ATTENTION_CONSTANTS_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <absl/functional/function_ref.h>

#include "oracle/accumulator.h"

namespace tensorsift {

// Scaling a score, adding its bias and taking its exponential, relative to the
// sizes involved.
inline constexpr double kScoreError = 0x1p-21;

// What FP8 attention multiplies by. They are all 1 in other attention.
struct Fp8Scales {
  std::array<double, 5> descale = {1, 1, 1, 1, 1};  // Of q, k, v, o and do.
  double p =
      1;  // Probabilities are rounded after this, and multiplied by `p_back`.
  double p_back = 1;
  double slope = 1;  // The same for the gradient of the scores.
  double slope_back = 1;
  std::array<double, 3> result = {1, 1, 1};
};

// How one head's share of a result may be rounded before it is added.
struct ShareRounding {
  double relative = 0;
  double underflow = 0;

  Bound Add(Bound sum, double value, double radius) const {
    if (sum.absent()) sum = Bound::Exactly(0);
    return Bound::Around(sum.value + value,
                         sum.radius() + radius +
                             relative * (std::abs(value) + radius) + underflow);
  }
};
// Of the gradients of a bias and a sink.
inline constexpr ShareRounding kSumRounding = {0x1p-20};

struct AttentionConstants {
  // `scalar` gives the one element of an operand.
  AttentionConstants(const Node& node, const Numerics& numerics,
                     absl::FunctionRef<double(const Tensor&)> scalar);

  // Of dq, dk or dv.
  ShareRounding GradientRounding(const Node& node, size_t result) const;
  // What a result holds past its batch's length. NVIDIA's tests demand zeros of
  // the gradients and minus infinity of the statistics, unless they are ragged.
  Bound PaddingOf(const Node& node, const Tensor& result) const;
  // FP8's largest probability, from the largest of those that count. A kernel
  // may give a row without keys, or past its length, the whole weight.
  Bound AmaxOfWeights(Bound largest) const {
    if (has_idle_rows)
      largest.high = std::max(largest.high, 1 + 4 * kScoreError);
    return largest;
  }
  // With 16 bits the sum of the weights may be taken after they are rounded.
  // FP8's graph fixes it.
  int forward_roundings() const { return is_fp8 ? 1 : 2; }

  double scale;
  Accumulator accumulator;
  bool is_fp8;
  Fp8Scales fp8;
  double dropout_scale;
  double soft_cap = 0;     // For none.
  double stats_scale = 1;  // log2(e) for statistics in base 2.
  double mean_scale = 1;   // Of a row of do times the same row of o.
  // Of the type that probabilities and their gradients are rounded to for the
  // next product.
  double rounding = 0;
  double underflow = 0;
  double highest = HUGE_VAL;
  bool has_idle_rows = false;
  bool leaves_padded_stats = false;
};

// Marks the op of a cut whose result is ragged in the whole graph.
inline constexpr const char* kIsCutFromRagged = "is_cut_from_ragged";

// A score after the modifier's factor and soft cap, with its derivative.
struct ModifiedScore {
  static ModifiedScore Of(double score, double radius, double factor,
                          double factor_radius, double cap) {
    constexpr double kTanhError = 0x1p-10;
    const double largest = std::abs(factor) + factor_radius;
    const double center = score * factor;
    radius = radius * largest + std::abs(score) * factor_radius +
             2 * kScoreError * std::abs(center);
    if (cap == 0) return {center, radius, factor, factor_radius};
    const double tanh = std::tanh(center / cap);
    const double error = radius / std::abs(cap) + kTanhError;
    return {cap * tanh, std::abs(cap) * error, factor * (1 - tanh * tanh),
            2 * error * largest + factor_radius};
  }

  double center;
  double radius;
  double slope;
  double slope_radius;
};

// What each head adds to a score for each step from its row to its key, as
// ALiBi does. Empty when positions do not count.
std::vector<double> PositionSlopes(const Node& node);

// The softmax of a row. One with neither a key nor a sink has the output 0, the
// sum 0, and minus infinity for its maximum and its statistics.
struct SoftmaxRow {
  // `drift` is the largest error of a score.
  static SoftmaxRow Of(double top, double sum, double drift, int64_t keys) {
    if (top == -HUGE_VAL) return {top, 0, 0, 0};
    drift += kScoreError * (1 + std::abs(top));
    // A score's error moves its own weight and the sum of all weights.
    return {top, sum, drift,
            std::expm1(2 * drift) + static_cast<double>(keys + 8) * 0x1p-23};
  }
  bool is_empty() const { return top == -HUGE_VAL; }
  Bound Max() const {
    return is_empty() ? Bound::Exactly(top) : Bound::Around(top, drift);
  }
  Bound SumExp() const { return Bound::Around(sum, sum * relative); }
  Bound Stats(double scale) const {
    if (is_empty()) return Max();
    const double stats = top + std::log(sum);
    return Bound::Around(
        stats * scale,
        (relative + 4 * kScoreError * (1 + std::log(sum))) * scale);
  }

  double top;
  double sum;
  double drift;
  double relative;  // The error of each weight.
};

// A bound on the largest magnitude among some elements.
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

// An element of an FP8 result, after its scale.
inline Bound ScaledResult(const Bound& bound, double scale) {
  if (bound.absent()) return bound;
  return Bound::Around(
      bound.value * scale,
      (bound.radius() + kScoreError * std::abs(bound.value)) * std::abs(scale));
}

// Whether dropout may have kept so many of `count` weights.
inline bool IsPlausibleShare(double kept, double count, double keep) {
  constexpr double kDeviations = 8;
  constexpr double kThresholdStep = 1.0 / 256;
  return std::abs(kept - keep * count) <=
         kDeviations * std::sqrt(count) / 2 + kThresholdStep * count;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_ATTENTION_CONSTANTS_H_
