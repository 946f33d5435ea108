// The convolution family: the cross-correlation of x [N, C, ...] with w [K, C /
// groups, ...], and its gradients.

#include "engine/ops/conv.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {

namespace {

// Window sizes are computed in 128 bits, so that no attribute can overflow
// them.
__extension__ using Int128 = __int128;

Int128 DilatedExtent(const ConvWindow& window, size_t axis, int64_t taps) {
  return Int128{taps - 1} * window.dilation[axis] + 1;
}
Int128 TotalPadding(const ConvWindow& window, size_t axis) {
  return Int128{window.padding[axis]} + window.post_padding[axis];
}

// Returns how many positions the filter takes along a spatial axis, or 0 if it
// does not fit.
Int128 PositionCount(const ConvWindow& window, size_t axis, int64_t size,
                     int64_t taps) {
  const Int128 room =
      size + TotalPadding(window, axis) - DilatedExtent(window, axis, taps);
  return room < 0 ? 0 : room / window.stride[axis] + 1;
}

Dims FilterSizeOf(const Tensor& w) { return {w.dim.begin() + 2, w.dim.end()}; }

// Returns the shape of the convolution of `x` with the filter `w`.
Dims ForwardShape(const Node& node, const Tensor& x, const Tensor& w) {
  return WindowedShape(node, x, w.dim[0], FilterSizeOf(w));
}

bool SplitsIntoGroups(int64_t channels, int64_t width, int64_t filters) {
  return channels % width == 0 && filters % (channels / width) == 0;
}

// Returns the result shape of a dgrad or a wgrad. The operands do not determine
// it, because several sizes of x or w give the same y. So the declared shape is
// kept if it is consistent, and is otherwise replaced with a consistent one.
Dims GradientShape(const Node& node) {
  const auto [x, w, y] = PartsOf(node);
  const ConvWindow window = WindowOf(node);
  const bool is_dgrad = &x == node.out[0];
  const bool grouped = SplitsIntoGroups(x.dim[1], w.dim[1], y.dim[1]);
  Dims shape = is_dgrad ? Dims{y.dim[0], grouped ? x.dim[1] : w.dim[1]}
                        : Dims{y.dim[1], grouped ? w.dim[1] : x.dim[1]};
  for (size_t axis = 0; axis < window.stride.size(); ++axis) {
    const Int128 travel = Int128{y.dim[axis + 2] - 1} * window.stride[axis];
    Int128 size = node.out[0]->dim[axis + 2];
    if (PositionCount(window, axis, x.dim[axis + 2], w.dim[axis + 2]) !=
        y.dim[axis + 2]) {
      size = is_dgrad ? travel + DilatedExtent(window, axis, w.dim[axis + 2]) -
                            TotalPadding(window, axis)
                      : (x.dim[axis + 2] + TotalPadding(window, axis) - travel -
                         1) / window.dilation[axis] +
                            1;
    }
    shape.push_back(
        static_cast<int64_t>(std::clamp<Int128>(size, 1, INT64_MAX)));
  }
  return shape;
}

MaybeViolation CheckGradient(const Node& node) {
  Tensor fitted = *node.out[0];
  fitted.dim = GradientShape(node);
  Node fitted_node = node;
  fitted_node.out[0] = &fitted;
  const auto [x, w, y] = PartsOf(fitted_node);
  TS_ENFORCE(CheckWindowFits(node, x, FilterSizeOf(w)));
  return CheckShapeIs(node, y, ForwardShape(node, x, w));
}

MaybeViolation CheckForward(const Node& node) {
  const auto [x, w, y] = PartsOf(node);
  if (!SplitsIntoGroups(x.dim[1], w.dim[1], w.dim[0])) {
    return Violates(Constraint::kShape, node.Label(), " cannot split the ",
                    x.dim[1], " channels of '", x.name, "' into groups for '",
                    w.name, "' ", ToString(w.dim));
  }
  return CheckWindowFits(node, x, FilterSizeOf(w));
}

MaybeViolation CheckConv(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 3, 5));
  TS_ENFORCE(CheckWindow(node));
  TS_ENFORCE(node.op->name == "conv_fprop" ? CheckForward(node)
                                           : CheckGradient(node));
  return CheckAccumulator(node);
}

std::vector<Dims> InferConvShape(const Node& node) {
  if (node.op->name != "conv_fprop") return {GradientShape(node)};
  return {ForwardShape(node, *node.in[0], *node.in[1])};
}

int64_t ConvTerms(const Node& node) {
  const auto [x, w, y] = PartsOf(node);
  if (&w == node.out[0]) return ElementCount(y.dim) / y.dim[1];
  return ElementCount(w.dim) / (&x == node.out[0] ? x.dim[1] : w.dim[0]);
}

// Whether the filter fits only because the padding after the data is larger
// than the padding before it.
bool NeedsPostPadding(const Node& node) {
  const ConvWindow window = WindowOf(node);
  const auto [x, w, y] = PartsOf(node);
  for (size_t axis = 0; axis < window.padding.size(); ++axis) {
    if (DilatedExtent(window, axis, w.dim[axis + 2]) >
        x.dim[axis + 2] + 2 * window.padding[axis])
      return true;
  }
  return false;
}

using N = const Node&;
// clang-format off
constexpr auto kConvTraits = std::to_array<OpTrait>({
  {54, "groups", "groups", true, [](N n) { return PartsOf(n).x.dim[1] > PartsOf(n).w.dim[1]; }},
  {kNewTrait, "odd_groups", "odd number of groups", false, [](N n) { const int64_t groups = PartsOf(n).x.dim[1] / PartsOf(n).w.dim[1]; return groups > 1 && groups % 2 == 1; }},
  {kNewTrait, "groups_of_4", "groups of 4 channels", false, [](N n) { const auto [x, w, y] = PartsOf(n); return x.dim[1] > 4 && w.dim[1] == 4 && x.dim[1] == y.dim[1]; }},
  {55, "depthwise", "depthwise", false, [](N n) { return PartsOf(n).x.dim[1] > 1 && PartsOf(n).w.dim[1] == 1; }},
  {56, "one_channel", "one input channel", false, [](N n) { return PartsOf(n).x.dim[1] == 1; }},
  {57, "dilation", "dilation", true, [](N n) { return AnyAbove(WindowOf(n).dilation, 1); }},
  {60, "needs_post_padding", "filter fits only with post-padding", false, NeedsPostPadding},
  {62, "flip", "flipped filter", true, [](N n) { return n.op->Get("flip", false); }},
});
constexpr auto kWindowTraits = std::to_array<OpTrait>({
  {58, "padding", "padding", false, [](N n) { return AnyAbove(WindowOf(n).padding, 0); }},
  {59, "asymmetric_padding", "asymmetric padding", true, [](N n) { return WindowOf(n).padding != WindowOf(n).post_padding; }},
  {61, "strided", "strided window", false, [](N n) { return AnyAbove(WindowOf(n).stride, 1); }},
});

// Returns the spec of one convolution pass. The Python binding of `flip` uses
// cudnn._compiled_module, because the cudnn package does not export
// convolution_mode.
OpSpec ConvSpec(const std::string& pass, const char* frontend_ports, const LogBinding& backend_log) {
  using enum AttributeSpec::Kind;
  const std::string name = "conv_" + pass;
  return {name, Family::kConv, 2, 1,
    {Optional("padding", kIntegers, {"set_pre_padding({padding})", "pre_padding={padding}", "pre_padding", "pad pad_lower"}),
     Optional("stride", kIntegers, {"set_stride({stride})", "stride={stride}", "stride", "stride"}),
     Optional("dilation", kIntegers, {"set_dilation({dilation})", "dilation={dilation}", "dilation", "dilation"}),
     Optional("post_padding", kIntegers, {"set_post_padding({post_padding})", "post_padding={post_padding}", "post_padding", "pad_upper"}),
     Optional("flip", kFlag, {"set_convolution_mode(fe::ConvolutionMode_t::CONVOLUTION)", "convolution_mode=cudnn._compiled_module.convolution_mode.CONVOLUTION",
                              "math_mode=CONVOLUTION", "mode=CONVOLUTION"})},
    CheckConv, InferConvShape, ConvTerms,
    {.attributes_class = "Conv_" + pass, .cpp = name + "({inputs})", .python = name + (pass == "wgrad" ? "({1}, {0})" : "({inputs})"),
     .frontend_log = {absl::AsciiStrToUpper(name), frontend_ports, "", "math_mode=CROSS_CORRELATION"},
     .backend_log = {backend_log.tags, backend_log.ports, "", "mode=CROSS_CORRELATION groupCount"},
     .infers_shape = pass == "fprop", .set_defaults = SetWindowDefaults, .finish_import = FinishWindowImport}};
}
// clang-format on

// Returns the names of the op's x and w tensors, in that order.
std::vector<std::string> DataAndFilterNames(const Op& op) {
  if (op.name == "conv_dgrad") return {op.out[0], op.in[1]};
  return op.name == "conv_wgrad" ? std::vector{op.in[1], op.out[0]} : op.in;
}
void KeepOneGroup(Graph& graph, Op& op) {
  EqualizeAxisOne(graph, DataAndFilterNames(op), 1);
}
void MakeUngrouped(Graph& graph, Op& op) {
  EqualizeAxisOne(graph, DataAndFilterNames(op), 0);
}

// Removes a forward convolution's padding and enlarges x by as much, so that
// the result keeps its shape.
void AbsorbPadding(Graph& graph, Op& op) {
  if (op.name != "conv_fprop") return;
  Tensor& x = *FindTensor(graph, op.in[0]);
  Dims dim = x.dim;
  const Dims before = op.Get("padding", Dims(dim.size(), 0));
  const Dims after = op.Get("post_padding", before);
  for (size_t axis = 2; axis < dim.size(); ++axis)
    dim[axis] += before[axis - 2] + after[axis - 2];
  Resize(x, dim);
  op.attributes.erase("padding");
  op.attributes.erase("post_padding");
}

// Erases an attribute, and enlarges a forward convolution's x if the filter
// would no longer fit.
void DropAttribute(Graph& graph, Op& op, const std::string& name) {
  if (!EraseAttribute(op, name) || op.name != "conv_fprop") return;
  Tensor& x = *FindTensor(graph, op.in[0]);
  const Dims& taps = FindTensor(graph, op.in[1])->dim;
  const Dims dilation = op.Get("dilation", Dims(taps.size(), 1));
  Dims dim = x.dim;
  for (size_t axis = 2; axis < dim.size(); ++axis)
    dim[axis] = std::max(dim[axis], (taps[axis] - 1) * dilation[axis - 2] + 1);
  Resize(x, dim);
}

std::vector<OpSpec> ConvSpecs() {
  return {
      ConvSpec("fprop", "X W Y", {"CONVOLUTION_FORWARD", "X W Y"}),
      ConvSpec("dgrad", "DY W DX", {"CONVOLUTION_BACKWARD_DATA", "dY W dX"}),
      ConvSpec("wgrad", "DY X DW", {"CONVOLUTION_BACKWARD_FILTER", "dY X dW"})};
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
  TS_ENFORCE(CheckList(node, "padding", window.padding, axes, 0));
  TS_ENFORCE(CheckList(node, "post_padding", window.post_padding, axes, 0));
  TS_ENFORCE(CheckList(node, "stride", window.stride, axes, 1));
  return CheckList(node, "dilation", window.dilation, axes, 1);
}

MaybeViolation CheckWindowFits(const Node& node, const Tensor& x,
                               const Dims& taps) {
  const ConvWindow window = WindowOf(node);
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    const Int128 places =
        PositionCount(window, axis, x.dim[axis + 2], taps[axis]);
    if (places == 0) {
      return Violates(Constraint::kShape, node.Label(),
                      " has a window larger than padded '", x.name,
                      "' on axis ", axis + 2);
    }
    if (places > INT64_MAX) {
      return Violates(Constraint::kOverflow, node.Label(),
                      " gives a size past 63 bits on axis ", axis + 2);
    }
  }
  return std::nullopt;
}

Dims WindowedShape(const Node& node, const Tensor& x, int64_t channels,
                   const Dims& taps) {
  const ConvWindow window = WindowOf(node);
  Dims shape = {x.dim[0], channels};
  for (size_t axis = 0; axis < taps.size(); ++axis)
    shape.push_back(static_cast<int64_t>(
        PositionCount(window, axis, x.dim[axis + 2], taps[axis])));
  return shape;
}

std::vector<OpTrait> WithWindowTraits(std::vector<OpTrait> traits) {
  traits.insert(traits.end(), kWindowTraits.begin(), kWindowTraits.end());
  return traits;
}

void SetWindowDefaults(const Node& node, Op& op) {
  const ConvWindow window = WindowOf(node);
  op.attributes.insert({{"padding", window.padding},
                        {"post_padding", window.post_padding},
                        {"stride", window.stride},
                        {"dilation", window.dilation}});
}

void FinishWindowImport(const ImportedOp& imported) {
  Op& op = imported.op;
  if (op.Get("post_padding", Dims()) == op.Get("padding", Dims()))
    op.attributes.erase("post_padding");
}

template <>
FamilySpec DescribeFamily<Family::kConv>() {
  return {.ops = ConvSpecs(),
          .traits = WithWindowTraits({kConvTraits.begin(), kConvTraits.end()}),
          .common_traits = {"op:conv_fprop"},
          .simplifications = {KeepOneGroup, MakeUngrouped, AbsorbPadding},
          .precedence = 9,
          .operands = Operands::kImages,
          .usual_rank = 4,
          .layouts = {"row_major", "channels_last"},
          .sums_products = true,
          .has_generic_fusions = true,
          .mixes_types = FirstTwoTypesDiffer,
          .filter = [](const Node& node) { return &PartsOf(node).w; },
          .drop_attribute = DropAttribute};
}

}  // namespace tensorsift
