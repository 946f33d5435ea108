// Random choices of types, data, axes and operands that several generators and
// mutators make in the same way.

#include "fuzz/generate/common.h"

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"

namespace tensorsift::generate {

DataType DrawCommonType(Rng& rng) {
  return rng.Draw<DataType>(
      {{4, DataType::kF16}, {2, DataType::kBf16}, {4, DataType::kF32}});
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
