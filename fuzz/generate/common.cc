// Random choices of types, data, axes and operands that several generators and
// mutators make in the same way.

#include "fuzz/generate/common.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"

namespace tensorsift::generate {

DataType DrawCommonType(Rng& rng) {
  return rng.Draw<DataType>(
      {{4, DataType::kF16}, {2, DataType::kBf16}, {4, DataType::kF32}});
}

int64_t DrawAnySize(Rng& rng, int64_t largest) {
  // The longer of two draws is taken, because short sizes are usual anyway.
  const int64_t size =
      std::max({rng.LogBetween(1, largest), rng.LogBetween(1, largest)});
  if (size < 8) return size;
  const auto power =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)));
  return std::min(
      largest,
      rng.Draw<int64_t>(
          {{2, size}, {2, size / 8 * 8}, {1, power + rng.Between(-1, 1)}}));
}

Dims DrawLopsidedSizes(Rng& rng, const Dims& largest, int64_t most_elements) {
  AxisOrder axes = RowMajor(static_cast<int>(largest.size()));
  rng.Shuffle(axes);
  Dims sizes(largest.size());
  for (int axis : axes) {
    const int64_t most = std::clamp<int64_t>(most_elements, 1, largest[axis]);
    sizes[axis] = DrawAnySize(rng, most);
    if (axis == axes.front())
      sizes[axis] = std::max(sizes[axis], DrawAnySize(rng, most));
    most_elements /= sizes[axis];
  }
  return sizes;
}

double DrawMagnitude(Rng& rng, int lowest_exponent, int highest_exponent) {
  constexpr int64_t kOne = 1 << 23;
  const auto mantissa = static_cast<double>(rng.Between(kOne, 2 * kOne - 1));
  return std::ldexp(
      mantissa / kOne,
      static_cast<int>(rng.Between(lowest_exponent, highest_exponent - 1)));
}

double DrawReal(Rng& rng, std::initializer_list<double> usual) {
  if (!rng.Chance(3 * kWholeRangeChance)) return rng.Pick(usual);
  const double magnitude = DrawMagnitude(rng, -7, 3);
  return rng.Chance(0.25) ? -magnitude : magnitude;
}

double DrawDropoutRate(Rng& rng) {
  // Models mostly have a tenth, which a binary fraction can only approximate.
  return static_cast<float>(
      rng.Draw<double>({{5, rng.Pick({0.125, 0.25, 0.5, 0.75})},
                        {3, rng.Pick({0.1, 0.1, 0.05, 0.2, 0.3})},
                        {2, DrawMagnitude(rng, -7, 0)}}));
}

uint64_t DrawDataSeed(Rng& rng) {
  return static_cast<uint64_t>(rng.Between(0, 999999));
}

Pattern DrawPattern(Rng& rng) {
  return rng.Draw<Pattern>({{14, Pattern::kIntegers},
                            {3, Pattern::kRandom},
                            {1, Pattern::kPositive},
                            {2, Pattern::kOneHot}});
}

DataSpec DrawData(Rng& rng) { return {DrawDataSeed(rng), DrawPattern(rng)}; }

Dims CollapseAxes(Rng& rng, Dims dim, absl::string_view pattern) {
  for (size_t axis = 0; axis < dim.size(); ++axis) {
    if (pattern.empty() ? rng.Chance(kBroadcastAxisChance)
                        : pattern[std::min(axis, pattern.size() - 1)] == '1')
      dim[axis] = 1;
  }
  return dim;
}

int DrawMainOperand(Rng& rng, Graph& graph) {
  const Op& op = graph.ops.front();
  const int operand = rng.Below(std::min<size_t>(op.in.size(), 2));
  return static_cast<int>(FindTensor(graph, op.in[operand]) -
                          graph.tensors.data());
}

std::optional<int> OutermostAxis(const Tensor& tensor) {
  for (int axis : OrderOf(tensor)) {
    if (tensor.dim[axis] > 1) return axis;
  }
  return std::nullopt;
}

}  // namespace tensorsift::generate
