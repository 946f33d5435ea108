#include "engine/graph/lowered.h"

#include <algorithm>
#include <numeric>

#include "engine/graph/layout.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

// Before 9.22 a slice is a pointer into its operand, with the alignment that
// this leaves it.
void DescribeAsView(const Node& slice, Tensor& view) {
  const Tensor& whole = *slice.in[0];
  const Dims start = slice.op->Get("start", Dims());
  view.stride.clear();
  if (start.size() != whole.stride.size() || whole.alignment < 1) return;
  // Unsigned, because an invalid graph may overflow.
  uint64_t offset = 0;
  for (size_t axis = 0; axis < start.size(); ++axis)
    offset += static_cast<uint64_t>(start[axis]) *
              static_cast<uint64_t>(whole.stride[axis]);
  view.alignment =
      static_cast<int64_t>(std::gcd(offset * ElementBytes(whole.type),
                                    static_cast<uint64_t>(whole.alignment)));
}

}  // namespace

Tensor AsLowered(const Tensor& tensor, const Topology& topology) {
  Tensor lowered = tensor;
  // An mma's matrices get the batch axis that cuDNN's matmul is documented
  // with.
  if (topology.Has(Family::kMma) && tensor.rank() == 2) {
    lowered.dim.insert(lowered.dim.begin(), 1);
    lowered.stride.insert(lowered.stride.begin(), SpanElements(tensor));
  }
  if (tensor.output || !topology.Has(Family::kMovement)) return lowered;
  for (const Node& node : topology.nodes()) {
    if (node.op->name == "slice" && node.out[0] == &tensor)
      DescribeAsView(node, lowered);
  }
  return lowered;
}

std::optional<Graph> CacheSibling(const Graph& graph) {
  const Topology topology(graph);
  if (graph.usage.kernel_cache.empty() || Validate(topology))
    return std::nullopt;
  const int64_t axis = graph.usage.kernel_cache[0];
  const Tensor& result = *topology.nodes().back().out[0];
  if (axis >= result.rank()) return std::nullopt;
  Graph sibling{.tensors = graph.tensors, .ops = graph.ops};
  for (Tensor& tensor : sibling.tensors) {
    tensor.values.clear();
    if (axis >= tensor.rank() || tensor.dim[axis] != result.dim[axis] ||
        tensor.by_value)
      continue;
    const AxisOrder order = OrderOf(tensor);
    tensor.dim[axis] = graph.usage.kernel_cache[1];
    tensor.stride = PackedStrides(tensor.dim, order);
  }
  if (Validate(sibling)) return std::nullopt;
  return sibling;
}

}  // namespace tensorsift
