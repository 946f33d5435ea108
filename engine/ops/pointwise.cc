// The pointwise family, with one op for each of cuDNN's pointwise modes.

#include "engine/ops/pointwise.h"

#include <algorithm>
#include <array>
#include <cfloat>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/validator.h"

namespace tensorsift {
namespace {

// Pointwise ops that take the same number of inputs and need the same
// arithmetic.
struct ModeGroup {
  int inputs;
  Arithmetic arithmetic;
  std::vector<absl::string_view> modes;
};

const std::vector<ModeGroup>& ModeGroups() {
  static const auto* const kGroups = new std::vector<ModeGroup>{
      {1, Arithmetic::kAny, {"identity"}},
      {3, Arithmetic::kAny, {"binary_select"}},
      {1, Arithmetic::kLogic, {"logical_not"}},
      {2, Arithmetic::kLogic, {"logical_and", "logical_or"}},
      {2,
       Arithmetic::kAny,
       {"cmp_eq", "cmp_neq", "cmp_gt", "cmp_ge", "cmp_lt", "cmp_le", "max",
        "min"}},
      {1,
       Arithmetic::kInteger,
       {"abs", "ceil", "floor", "neg", "relu_fwd", "gen_index"}},
      {2,
       Arithmetic::kInteger,
       {"add", "add_square", "div", "mod", "mul", "sub", "relu_bwd"}},
      {1,
       Arithmetic::kReal,
       {"cos", "erf", "exp", "log", "reciprocal", "rsqrt", "sin", "sqrt", "tan",
        "elu_fwd", "gelu_fwd", "gelu_approx_tanh_fwd", "sigmoid_fwd",
        "softplus_fwd", "swish_fwd", "tanh_fwd"}},
      {2,
       Arithmetic::kReal,
       {"pow", "elu_bwd", "gelu_bwd", "gelu_approx_tanh_bwd", "sigmoid_bwd",
        "softplus_bwd", "swish_bwd", "tanh_bwd"}},
  };
  return *kGroups;
}

// clang-format off
std::vector<AttributeSpec> PointwiseAttributesOf(absl::string_view mode) {
  using enum AttributeSpec::Kind;
  if (absl::StartsWith(mode, "relu_")) return {
    Optional("lower_clip", kReal, {"set_relu_lower_clip({lower_clip})", "lower_clip={lower_clip}", "relu_lower_clip", "lowerClip"}),
    Optional("upper_clip", kReal, {"set_relu_upper_clip({upper_clip})", "upper_clip={upper_clip}", "relu_upper_clip", "upperClip"}),
    Optional("lower_clip_slope", kReal, {"set_relu_lower_clip_slope({lower_clip_slope})", "negative_slope={lower_clip_slope}",
                                         "relu_lower_clip_slope", "lowerClipSlope"})};
  if (absl::StartsWith(mode, "elu_")) return {Optional("alpha", kReal, {"set_elu_alpha({alpha})", "", "elu_alpha", "alpha"})};
  if (absl::StartsWith(mode, "softplus_")) return {Optional("beta", kReal, {"set_softplus_beta({beta})", "", "softplus_beta", "beta"})};
  if (absl::StartsWith(mode, "swish_")) return {Optional("beta", kReal, {"set_swish_beta({beta})", "swish_beta={beta}", "swish_beta", "beta"})};
  if (mode == "gen_index") return {Required(Optional("axis", kInteger, {"set_axis({axis})", "axis={axis}", "axis", "axis"}))};
  return {};
}
// clang-format on

// Removes ReLU attributes that have their default values. The backend log
// prints those, but a case omits them.
void FinishPointwiseImport(const ImportedOp& imported) {
  if (!imported.logged.contains("pointwiseMode")) return;
  std::erase_if(imported.op.attributes, [](const auto& attribute) {
    const auto& [name, value] = attribute;
    return name == "upper_clip"
               ? std::get<double>(value) >= FLT_MAX
               : name.starts_with("lower_clip") && value == Attribute(0.0);
  });
}

OpBinding PointwiseBindingOf(absl::string_view mode, int inputs) {
  constexpr std::array kFrontendPorts = {"IN_0 OUT_0", "IN_0 IN_1 OUT_0",
                                         "IN_0 IN_1 IN_2 OUT_0"};
  constexpr std::array kBackendPorts = {"X Y", "dY|X X|B dX|Y", "X B T Y"};
  const std::string upper = absl::AsciiStrToUpper(mode);
  // A logged pointwise op lists the attributes of every mode, so those of other
  // modes are ignored.
  return {.attributes_class = "Pointwise",
          .cpp = "pointwise({inputs})",
          .python =
              absl::StrReplaceAll(mode, {{"_fwd", ""}, {"_bwd", "_backward"}}) +
              "({inputs})",
          .setters = {{"set_mode(fe::PointwiseMode_t::" + upper + ")"}},
          .frontend_log =
              {"POINTWISE", kFrontendPorts[inputs - 1], "mode=" + upper,
               "axis relu_lower_clip relu_upper_clip relu_lower_clip_slope "
               "elu_alpha swish_beta softplus_beta"},
          .backend_log = {"POINTWISE", kBackendPorts[inputs - 1],
                          "pointwiseMode=POINTWISE_" + upper,
                          "axis lowerClip upperClip lowerClipSlope alpha beta"},
          .finish_import = FinishPointwiseImport};
}

MaybeViolation CheckAttributes(const Node& node) {
  TS_ENFORCE(CheckRealsAreFinite(node));
  const Op& op = *node.op;
  TS_ENFORCE(CheckAxis(node));
  // The next two constraints are only about attribute values, which cuDNN does
  // not promise to check.
  if (op.Get("lower_clip", 0.0) > op.Get<double>("upper_clip", FLT_MAX)) {
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " has lower_clip above upper_clip");
  }
  if (absl::StartsWith(op.name, "softplus_") &&
      static_cast<float>(op.Get("beta", 1.0)) == 0) {
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " divides by a beta of 0");
  }
  return std::nullopt;
}

MaybeViolation CheckPointwise(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 1, kMaxRank));
  TS_ENFORCE(CheckBroadcast(node, node.in[0]->rank()));
  const DataType compute = node.op->compute;
  const Arithmetic needed = ArithmeticOf(node.op->name);
  if ((needed == Arithmetic::kReal && !IsFloat(compute)) ||
      (needed == Arithmetic::kInteger && compute == DataType::kBool)) {
    return Violates(Constraint::kType, node.Label(), " cannot be computed in ",
                    Name(compute));
  }
  return CheckAttributes(node);
}

std::vector<Dims> InferPointwiseShape(const Node& node) {
  return {BroadcastShape(node)};
}

bool IsGradient(const Op& op) { return op.name.ends_with("_bwd"); }

// Whether some operand is broadcast and its shape satisfies the predicate
// `pattern`.
template <typename Pattern>
bool Broadcasts(const Node& node, Pattern pattern) {
  return std::ranges::any_of(node.in, [&](const Tensor* in) {
    return in->dim != node.out[0]->dim && pattern(in->dim);
  });
}
bool BroadcastsAny(const Node& node) {
  return Broadcasts(node, [](const Dims& /*dim*/) { return true; });
}

bool HasClip(const Node& node) {
  return node.op->Get("lower_clip", 0.0) != 0 || node.Has("upper_clip");
}
double SlopeOf(const Node& node) {
  return node.op->Get("lower_clip_slope", 0.0);
}

using N = const Node&;
// clang-format off
constexpr auto kPointwiseTraits = std::to_array<OpTrait>({
  {10, "broadcast", "broadcast", true, BroadcastsAny},
  {11, "broadcast_first", "broadcast of the first operand", false, [](N n) { return n.in[0]->dim != n.out[0]->dim; }},
  {12, "broadcast_batch", "broadcast over the batch", false, [](N n) {
     return Broadcasts(n, [&](const Dims& dim) { return dim[0] < n.out[0]->dim[0] && ElementCount(dim) > 1; }); }},
  {13, "broadcast_per_batch", "broadcast of one value a batch", false, [](N n) {
     return Broadcasts(n, [](const Dims& dim) { return dim[0] > 1 && ElementCount(dim) == dim[0]; }); }},
  {14, "bwd", "backward op", true, [](N n) { return IsGradient(*n.op); }},
  {15, "broadcast_bwd", "broadcast in a backward op", false, [](N n) { return IsGradient(*n.op) && BroadcastsAny(n); }},
  {82, "clip", "clip", true, HasClip},
  {83, "slope", "slope", true, [](N n) { return SlopeOf(n) != 0; }},
  {84, "slope_and_clip", "slope with a clip", false, [](N n) { return SlopeOf(n) != 0 && HasClip(n); }},
  {85, "slope_above_1", "slope above 1", false, [](N n) { return SlopeOf(n) > 1; }},
  {kNewTrait, "negative_alpha", "negative alpha", false, [](N n) { return n.op->Get("alpha", 1.0) < 0; }},
  {86, "alpha_or_beta", "alpha or beta", true, [](N n) { return n.op->Get("alpha", 1.0) != 1 || n.op->Get("beta", 1.0) != 1; }},
  {kNewTrait, "no_large_value", "own values below 64", false, [](N n) {
     return !n.in.empty() && !n.in[0]->values.empty() && std::ranges::all_of(n.in[0]->values, [](double x) { return x < 64; }); }},
  {87, "negative_beta", "negative beta", false, [](N n) { return n.op->Get("beta", 1.0) < 0; }},
  {88, "batch_index", "index of the batch", false, [](N n) { return n.op->Get<int64_t>("axis", 1) == 0; }},
});
// clang-format on

void ExpandPointwiseBroadcasts(Graph& graph, Op& op) {
  const Tensor result = *FindTensor(graph, op.out[0]);
  for (const std::string& name : op.in) {
    Tensor& operand = *FindTensor(graph, name);
    if (operand.dim == result.dim) continue;
    operand = {.name = name,
               .type = operand.type,
               .dim = result.dim,
               .stride = PackedStrides(result.dim, OrderOf(result)),
               .output = operand.output};
  }
}

void ReplaceWithNegOrAdd(Graph& /*graph*/, Op& op) {
  op.in.resize(std::min<size_t>(op.in.size(), 2));
  op = {.name = op.in.size() == 1 ? "neg" : "add", .in = op.in, .out = op.out};
}

void ReplaceWithTanhBackward(Graph& /*graph*/, Op& op) {
  if (IsGradient(op)) op = {.name = "tanh_bwd", .in = op.in, .out = op.out};
}

}  // namespace

Arithmetic ArithmeticOf(absl::string_view mode) {
  for (const ModeGroup& group : ModeGroups()) {
    if (std::ranges::find(group.modes, mode) != group.modes.end())
      return group.arithmetic;
  }
  return Arithmetic::kAny;
}

std::vector<OpSpec> PointwiseSpecs() {
  std::vector<OpSpec> specs;
  for (const ModeGroup& group : ModeGroups()) {
    for (absl::string_view mode : group.modes) {
      specs.push_back({std::string(mode), Family::kPointwise, group.inputs, 1,
                       PointwiseAttributesOf(mode), CheckPointwise,
                       InferPointwiseShape, FixedTerms<1>,
                       PointwiseBindingOf(mode, group.inputs)});
    }
  }
  return specs;
}

template <>
FamilySpec DescribeFamily<Family::kPointwise>() {
  return {.ops = PointwiseSpecs(),
          .traits = {kPointwiseTraits.begin(), kPointwiseTraits.end()},
          .common_traits = {"op:add", "op:neg", "op:tanh_bwd"},
          .simplifications = {ExpandPointwiseBroadcasts, ReplaceWithNegOrAdd,
                              ReplaceWithTanhBackward},
          .role = FusionRole::kElementwise,
          .has_generic_fusions = true};
}

}  // namespace tensorsift
