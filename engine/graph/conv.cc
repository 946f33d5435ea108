// Cross-correlation of x [N, C, ...] with w [K, C / groups, ...], and its
// gradients.

#include "engine/graph/conv.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/graph/op_rules.h"
#include "engine/graph/topology.h"

namespace tensorsift {

namespace {

// Sizes are compared in 128 bits, where no attribute can overflow them.
__extension__ using Wide = __int128;

Wide Reach(const ConvWindow& window, size_t axis, int64_t taps) {
  return Wide{taps - 1} * window.dilation[axis] + 1;
}
Wide Padding(const ConvWindow& window, size_t axis) {
  return Wide{window.padding[axis]} + window.post_padding[axis];
}

// How many places the filter fits along a spatial axis; 0 when it does not.
Wide Places(const ConvWindow& window, size_t axis, int64_t size, int64_t taps) {
  const Wide room = size + Padding(window, axis) - Reach(window, axis, taps);
  return room < 0 ? 0 : room / window.stride[axis] + 1;
}

Dims TapsOf(const Tensor& w) { return {w.dim.begin() + 2, w.dim.end()}; }

bool SplitsIntoGroups(int64_t channels, int64_t width, int64_t filters) {
  return channels % width == 0 && filters % (channels / width) == 0;
}

// A gradient's shape does not follow from its operands: several image sizes
// give one result, and so do several filters. So what was declared stands where
// it fits, and else the nearest that does.
Dims GradientShape(const Node& node) {
  const auto [x, w, y] = PartsOf(node);
  const ConvWindow window = WindowOf(node);
  const bool of_image = &x == node.out[0];
  const bool grouped = SplitsIntoGroups(x.dim[1], w.dim[1], y.dim[1]);
  Dims shape = of_image ? Dims{y.dim[0], grouped ? x.dim[1] : w.dim[1]}
                        : Dims{y.dim[1], grouped ? w.dim[1] : x.dim[1]};
  for (size_t axis = 0; axis < window.stride.size(); ++axis) {
    const Wide travel = Wide{y.dim[axis + 2] - 1} * window.stride[axis];
    Wide size = node.out[0]->dim[axis + 2];
    if (Places(window, axis, x.dim[axis + 2], w.dim[axis + 2]) !=
        y.dim[axis + 2]) {
      size = of_image ? travel + Reach(window, axis, w.dim[axis + 2]) -
                            Padding(window, axis)
                      : (x.dim[axis + 2] + Padding(window, axis) - travel - 1) /
                                window.dilation[axis] +
                            1;
    }
    shape.push_back(static_cast<int64_t>(std::clamp<Wide>(size, 1, INT64_MAX)));
  }
  return shape;
}

MaybeViolation CheckGradient(const Node& node) {
  Tensor fitted = *node.out[0];
  fitted.dim = GradientShape(node);
  Node mended = node;
  mended.out[0] = &fitted;
  const auto [x, w, y] = PartsOf(mended);
  if (auto violation = CheckWindowFits(node, x, TapsOf(w))) return violation;
  Dims shape = WindowPlaces(node, x, TapsOf(w));
  shape.insert(shape.begin(), {x.dim[0], w.dim[0]});
  return CheckShapeIs(node, y, shape);
}

MaybeViolation CheckForward(const Node& node) {
  const auto [x, w, y] = PartsOf(node);
  if (!SplitsIntoGroups(x.dim[1], w.dim[1], w.dim[0])) {
    return Violates(Rule::kShape, node.Label(), " cannot split the ", x.dim[1],
                    " channels of '", x.name, "' into groups for '", w.name,
                    "' ", ToString(w.dim));
  }
  return CheckWindowFits(node, x, TapsOf(w));
}

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 3, 5)) return violation;
  if (auto violation = CheckWindow(node)) return violation;
  if (auto violation = node.op->name == "conv_fprop" ? CheckForward(node)
                                                     : CheckGradient(node))
    return violation;
  return CheckAccumulator(node);
}

std::vector<Dims> Infer(const Node& node) {
  if (node.op->name != "conv_fprop") return {GradientShape(node)};
  Dims shape = WindowPlaces(node, *node.in[0], TapsOf(*node.in[1]));
  shape.insert(shape.begin(), {node.in[0]->dim[0], node.in[1]->dim[0]});
  return {shape};
}

int64_t Terms(const Node& node) {
  const auto [x, w, y] = PartsOf(node);
  if (&w == node.out[0]) return ElementCount(y.dim) / y.dim[1];
  return ElementCount(w.dim) / (&x == node.out[0] ? x.dim[1] : w.dim[0]);
}

Documented IsDocumented(const Node& node, const Topology& topology) {
  const int rank = node.in[0]->rank();
  const DataType type = node.in[0]->type;
  if (rank == 3 || node.in[1]->type != type) return Documented::kUnknown;
  Documented layout = DocumentedLayout(node, topology, ChannelsLast(rank));
  if (topology.nodes().size() == 1) {
    // Alone it is cudnnConvolutionForward or its kin, which take NCHW too and
    // leave other strides to each algorithm.
    if (node.out[0]->type != type) return Documented::kUnknown;
    layout = std::max({layout, DocumentedLayout(node, topology, RowMajor(rank)),
                       Documented::kUnknown});
  }
  return std::min(layout, DocumentedTypes(node));
}

}  // namespace

ConvWindow WindowOf(const Node& node) {
  const size_t axes = std::max(node.in[0]->rank() - 2, 0);
  const Dims padding = node.op->Get("padding", Dims(axes, 0));
  return {padding, node.op->Get("stride", Dims(axes, 1)),
          node.op->Get("dilation", Dims(axes, 1)),
          node.op->Get("post_padding", padding)};
}

ConvParts PartsOf(const Node& node) {
  if (node.op->name == "conv_dgrad")
    return {*node.out[0], *node.in[1], *node.in[0]};
  if (node.op->name == "conv_wgrad")
    return {*node.in[1], *node.out[0], *node.in[0]};
  return {*node.in[0], *node.in[1], *node.out[0]};
}

MaybeViolation CheckWindow(const Node& node) {
  const ConvWindow window = WindowOf(node);
  const int axes = node.in[0]->rank() - 2;
  if (auto violation = CheckList(node, "padding", window.padding, axes, 0))
    return violation;
  if (auto violation =
          CheckList(node, "post_padding", window.post_padding, axes, 0))
    return violation;
  if (auto violation = CheckList(node, "stride", window.stride, axes, 1))
    return violation;
  return CheckList(node, "dilation", window.dilation, axes, 1);
}

MaybeViolation CheckWindowFits(const Node& node, const Tensor& x,
                               const Dims& taps) {
  const ConvWindow window = WindowOf(node);
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    const Wide places = Places(window, axis, x.dim[axis + 2], taps[axis]);
    if (places == 0) {
      return Violates(Rule::kShape, node.Label(),
                      " has a window larger than padded '", x.name,
                      "' on axis ", axis + 2);
    }
    if (places > INT64_MAX) {
      return Violates(Rule::kOverflow, node.Label(),
                      " gives a size past 63 bits on axis ", axis + 2);
    }
  }
  return std::nullopt;
}

Dims WindowPlaces(const Node& node, const Tensor& x, const Dims& taps) {
  const ConvWindow window = WindowOf(node);
  Dims places;
  for (size_t axis = 0; axis < taps.size(); ++axis)
    places.push_back(static_cast<int64_t>(
        Places(window, axis, x.dim[axis + 2], taps[axis])));
  return places;
}

std::vector<OpSpec> ConvSpecs() {
  using enum AttributeSpec::Kind;
  std::vector<OpSpec> specs;
  for (const char* name : {"conv_fprop", "conv_dgrad", "conv_wgrad"}) {
    specs.push_back({name,
                     Family::kConv,
                     2,
                     1,
                     {{"padding", kIntegers},
                      {"stride", kIntegers},
                      {"dilation", kIntegers},
                      {"post_padding", kIntegers},
                      {"flip", kFlag}},
                     Check,
                     Infer,
                     Terms,
                     IsDocumented});
  }
  return specs;
}

}  // namespace tensorsift
