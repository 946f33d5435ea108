// Cross-correlation of x [N, C, ...] with w [K, C / groups, ...].

#include "engine/graph/conv.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/op_rules.h"
#include "engine/graph/topology.h"

namespace tensorsift {
namespace {

// Sizes are compared in 128 bits, where no attribute can overflow them.
__extension__ using Wide = __int128;

// How many places the filter fits along a spatial axis; 0 when it does not.
Wide OutputSize(const Node& node, const ConvWindow& window, size_t axis) {
  const Wide padded =
      node.in[0]->dim[axis + 2] + 2 * Wide{window.padding[axis]};
  const Wide filter =
      Wide{node.in[1]->dim[axis + 2] - 1} * window.dilation[axis] + 1;
  return padded < filter ? 0 : (padded - filter) / window.stride[axis] + 1;
}

MaybeViolation CheckList(const Node& node, const char* name, const Dims& list,
                         int64_t lowest) {
  const int axes = node.in[0]->rank() - 2;
  if (std::ssize(list) != axes) {
    return Violates(Rule::kAttribute, node.Label(), " has ", axes,
                    " spatial axes, but ", name, " ", ToString(list));
  }
  if (std::ranges::min(list) < lowest) {
    return Violates(Rule::kAttribute, node.Label(), " has ", name, " ",
                    ToString(list), ", below ", lowest);
  }
  if (std::ranges::max(list) > INT32_MAX) {
    return ViolatesUnseen(Rule::kOverflow, node.Label(), " has ", name, " ",
                          ToString(list), ", past 31 bits");
  }
  return std::nullopt;
}

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 3, 5)) return violation;
  const ConvWindow window = WindowOf(node);
  if (auto violation = CheckList(node, "padding", window.padding, 0))
    return violation;
  if (auto violation = CheckList(node, "stride", window.stride, 1))
    return violation;
  if (auto violation = CheckList(node, "dilation", window.dilation, 1))
    return violation;
  const Tensor& x = *node.in[0];
  const Tensor& w = *node.in[1];
  if (x.dim[1] % w.dim[1] != 0 || w.dim[0] % (x.dim[1] / w.dim[1]) != 0) {
    return Violates(Rule::kShape, node.Label(), " cannot split the ", x.dim[1],
                    " channels of '", x.name, "' into groups for '", w.name,
                    "' ", ToString(w.dim));
  }
  for (size_t axis = 0; axis < window.stride.size(); ++axis) {
    const Wide size = OutputSize(node, window, axis);
    if (size == 0) {
      return Violates(Rule::kShape, node.Label(), " has filter '", w.name,
                      "' larger than padded '", x.name, "' on axis ", axis + 2);
    }
    if (size > INT64_MAX) {
      return Violates(Rule::kOverflow, node.Label(),
                      " gives a size past 63 bits on axis ", axis + 2);
    }
  }
  return CheckAccumulator(node);
}

std::vector<Dims> Infer(const Node& node) {
  const ConvWindow window = WindowOf(node);
  Dims shape = {node.in[0]->dim[0], node.in[1]->dim[0]};
  for (size_t axis = 0; axis < window.stride.size(); ++axis) {
    shape.push_back(static_cast<int64_t>(OutputSize(node, window, axis)));
  }
  return {shape};
}

int64_t Terms(const Node& node) {
  return ElementCount(node.in[1]->dim) / node.in[1]->dim[0];
}

Documented IsDocumented(const Node& node, const Topology& topology) {
  const int rank = node.in[0]->rank();
  const DataType type = node.in[0]->type;
  if (rank == 3 || node.in[1]->type != type) return Documented::kUnknown;
  Documented layout = DocumentedLayout(node, topology, ChannelsLast(rank));
  if (topology.nodes().size() == 1) {
    // Alone it is cudnnConvolutionForward, which takes NCHW too and leaves
    // other strides to each algorithm.
    if (node.out[0]->type != type) return Documented::kUnknown;
    layout = std::max({layout, DocumentedLayout(node, topology, RowMajor(rank)),
                       Documented::kUnknown});
  }
  return std::min(layout, DocumentedTypes(node));
}

}  // namespace

ConvWindow WindowOf(const Node& node) {
  const size_t axes = std::max(node.in[0]->rank() - 2, 0);
  return {node.op->Get("padding", Dims(axes, 0)),
          node.op->Get("stride", Dims(axes, 1)),
          node.op->Get("dilation", Dims(axes, 1))};
}

std::vector<OpSpec> ConvSpecs() {
  constexpr auto kList = AttributeSpec::Kind::kIntegers;
  return {{"conv_fprop",
           Family::kConv,
           2,
           1,
           {{"padding", kList}, {"stride", kList}, {"dilation", kList}},
           Check,
           Infer,
           Terms,
           IsDocumented}};
}

}  // namespace tensorsift
