#include "engine/graph/block_scale.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"

namespace tensorsift {

namespace {

// For each element of the first input, the position of its scale.
std::vector<int64_t> ScalePositions(const Node& node, const Tensor& scales) {
  const Dims& dim = node.in[0]->dim;
  const Dims block = BlockOf(node);
  std::vector<int64_t> positions(ElementCount(dim));
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    const Dims index = Unravel(i, dim);
    for (size_t axis = 0; axis < dim.size(); ++axis)
      positions[i] =
          positions[i] * scales.dim[axis] + index[axis] / block[axis];
  }
  return positions;
}

template <typename Function>
Bound AtCorners(const Bound& a, const Bound& b, Function function) {
  if (!a.finite() || !b.finite()) return Bound::Undefined();
  const auto [low, high] =
      std::minmax({function(a.low, b.low), function(a.low, b.high),
                   function(a.high, b.low), function(a.high, b.high)});
  return {function(a.value, b.value), low, high};
}

Bounds Dequantize(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const std::vector<int64_t> scale_of = ScalePositions(node, *node.in[1]);
  const NumberFormat& compute = FormatOf(node.op->compute);
  // A product may scale each block's sum in place of its terms. It then rounds
  // the sum to this op's compute type, before the scale and after.
  const double drift = IsHalfWidth(node.op->compute) && !node.out[0]->output
                           ? std::ldexp(2.0, -compute.precision)
                           : 0;
  Bounds result;
  for (size_t i = 0; i < scale_of.size(); ++i) {
    Bound scaled =
        Held(AtCorners(evaluation.In(0)[i], evaluation.In(1)[scale_of[i]],
                       std::multiplies()),
             compute);
    if (drift > 0 && scaled.finite())
      scaled = Bound::Around(scaled.value,
                             scaled.radius() + drift * std::abs(scaled.value));
    result.push_back(scaled);
  }
  return result;
}

// A block's scale is its largest magnitude over the largest number of the
// result's type, rounded to either side: NVIDIA does not say to which.
std::vector<Bounds> Quantize(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Bounds& x = evaluation.In(0);
  const double highest = FormatOf(node.out[0]->type).highest;
  const std::vector<int64_t> scale_of = ScalePositions(node, *node.out[1]);
  Bounds scales(ElementCount(node.out[1]->dim));
  for (size_t i = 0; i < x.size(); ++i) {
    scales[scale_of[i]] = AtCorners(
        scales[scale_of[i]], Bound::Around(std::abs(x[i].value), x[i].radius()),
        [](double a, double b) { return std::max(a, b); });
  }
  for (Bound& scale : scales)
    scale =
        Held(Bound::Around(scale.value / highest,
                           (scale.radius() + 0x1p-21 * scale.high) / highest),
             FormatOf(node.out[1]->type));
  Bounds y;
  for (size_t i = 0; i < x.size(); ++i) {
    const Bound& scale = scales[scale_of[i]];
    const auto divide = [&](double a, double b) {
      return std::clamp(a / b, -highest, highest);
    };
    y.push_back(
        scale.low > 0
            ? AtCorners(
                  Bound::Around(x[i].value,
                                x[i].radius() + 0x1p-21 * std::abs(x[i].value)),
                  scale, divide)
            : Bound::Undefined());
  }
  return {y, scales};
}

std::vector<Bounds> EvaluateBlockScale(const Evaluation& evaluation) {
  if (evaluation.node.op->name == "block_scale_quantize")
    return Quantize(evaluation);
  return {Dequantize(evaluation)};
}

// Powers of two, which every type of scale holds and which keep products exact.
void ShapeInputs(const Node& node, const Draft& draft) {
  if (node.in.size() == 1) return;
  SplitMix stream = draft.StreamOf(*node.in[1]);
  draft.Rewrite(node.in[1], [&](int64_t, double) {
    return static_cast<double>(1 << stream.Below(3));
  });
}

}  // namespace

FamilyOracle BlockScaleOracle() { return {EvaluateBlockScale, ShapeInputs}; }

}  // namespace tensorsift
