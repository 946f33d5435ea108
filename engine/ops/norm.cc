// The norm family: layer, RMS, adaptive layer, instance and batch norms, their
// gradients, and batch norm's helper ops.

#include "engine/ops/norm.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

// The axes over which a norm computes its statistics.
enum class NormalisedAxes : uint8_t {
  kOfScale,  // The axes on which the scale's size is not 1.
  // Like kOfScale, but never axis 0, as each sample may have its own scale.
  kOfScalePerSample,
  kSpatial,
  kAllButChannels,
};

struct NormOp {
  const char* name;
  NormalisedAxes axes;
  // `in` and `out` have a letter for each tensor, as in NormLetters.
  absl::string_view in;
  absl::string_view out;
  const char* attributes_class;
  const char* frontend_tag;
  const char* frontend_ports;
  // The "mode" in the backend log's NORM_FORWARD or NORM_BACKWARD. Null for an
  // op that is logged as neither.
  const char* backend_mode;
};

constexpr const char* kGradientPorts =
    "DY X SCALE MEAN INV_VARIANCE DX DSCALE DBIAS";
// clang-format off
constexpr auto kNormOps = std::to_array<NormOp>({
  {"layernorm", NormalisedAxes::kOfScale, "xsbe", "x", "Layernorm", "LAYER_NORM", "X SCALE BIAS EPSILON Y", "LAYER_NORM"},
  {"rmsnorm", NormalisedAxes::kOfScale, "xse", "x", "Rmsnorm", "RMS_NORM", "X SCALE EPSILON Y", "RMS_NORM"},
  {"adalayernorm", NormalisedAxes::kOfScalePerSample, "xse", "x", "AdaLayernorm", "ADA_LAYER_NORM", "X SCALE EPSILON Y", "ADA_LAYER_NORM"},
  {"instancenorm", NormalisedAxes::kSpatial, "xsbe", "x", "Instancenorm", "INSTANCE_NORM", "X SCALE BIAS EPSILON Y", "INSTANCE_NORM"},
  {"batchnorm", NormalisedAxes::kAllButChannels, "xsbe", "xmi", "Batchnorm", "BATCHNORM", "X SCALE BIAS EPSILON Y MEAN INV_VARIANCE", "BATCH_NORM"},
  {"batchnorm_inference", NormalisedAxes::kAllButChannels, "xmisb", "x", "Batchnorm_inference", "BATCHNORM_INFERENCE",
   "X MEAN INV_VARIANCE SCALE BIAS Y", "BATCH_NORM fmode=NORM_FWD_INFERENCE"},
  {"layernorm_backward", NormalisedAxes::kOfScale, "dxsmi", "xss", "Layernorm_backward", "LAYER_NORM_BPROP", kGradientPorts, "LAYER_NORM"},
  {"rmsnorm_backward", NormalisedAxes::kOfScale, "dxsi", "xs", "Rmsnorm_backward", "RMS_NORM_BPROP", "DY X SCALE INV_VARIANCE DX DSCALE", "RMS_NORM"},
  {"adalayernorm_backward", NormalisedAxes::kOfScalePerSample, "dxsmi", "xss", "AdaLayernorm_backward", "ADA_LAYER_NORM_BPROP", kGradientPorts, "ADA_LAYER_NORM"},
  {"instancenorm_backward", NormalisedAxes::kSpatial, "dxsmi", "xss", "Instancenorm_backward", "INSTANCE_NORM_BPROP", kGradientPorts, "INSTANCE_NORM"},
  {"batchnorm_backward", NormalisedAxes::kAllButChannels, "dxsmi", "xss", "Batchnorm_backward", "DBN", kGradientPorts, "BATCH_NORM"},
  {"genstats", NormalisedAxes::kAllButChannels, "x", "mm", "Genstats", "GENSTATS", "X SUM SQ_SUM"},
  {"bn_finalize", NormalisedAxes::kAllButChannels, "xqsben", "ssmi", "BN_finalize", "BN_FINALIZE",
   "SUM SQ_SUM SCALE BIAS EPSILON ACCUM_COUNT EQ_SCALE EQ_BIAS MEAN INV_VARIANCE"},
  {"dbn_weight", NormalisedAxes::kAllButChannels, "dxmis", "sssss", "DBN_weight", "DBN_WEIGHT",
   "DY X MEAN INV_VARIANCE SCALE DSCALE DBIAS EQ_SCALE_DY EQ_SCALE_X EQ_BIAS"},
});
// clang-format on

const NormOp& NormOpNamed(const std::string& name) {
  return *std::ranges::find_if(
      kNormOps, [&](const NormOp& op) { return name == op.name; });
}
const NormOp& NormOpOf(const Node& node) { return NormOpNamed(node.op->name); }

Dims ScaleShape(const Node& node) {
  const NormParts parts = NormPartsOf(node);
  if (NormOpOf(node).axes < NormalisedAxes::kSpatial)
    return WithOnesOf(parts.scale->dim, parts.x->dim);
  if (node.op->Get("per_activation", false)) return StatisticsShape(node);
  Dims shape(parts.x->rank(), 1);
  shape[1] = parts.x->dim[1];
  return shape;
}

Dims ShapeOf(char letter, const Node& node) {
  const Tensor& x = *NormPartsOf(node).x;
  if (letter == 'x' || letter == 'd') return x.dim;
  if (letter == 's' || letter == 'b') return ScaleShape(node);
  return letter == 'e' || letter == 'n' ? Dims(x.rank(), 1)
                                        : StatisticsShape(node);
}

std::vector<Dims> InferNormShape(const Node& node) {
  std::vector<Dims> shapes;
  for (char letter : NormOpOf(node).out)
    shapes.push_back(ShapeOf(letter, node));
  for (const auto& [name, tensor] : node.results)
    shapes.push_back(ShapeOf(NormLetterOf(name), node));
  return shapes;
}

MaybeViolation CheckInputShape(const Node& node, const Tensor& tensor,
                               char letter) {
  MaybeViolation violation = CheckShapeIs(node, tensor, ShapeOf(letter, node));
  // A shape that broadcasts over x could still be given a meaning, so cuDNN is
  // not wrong to accept it.
  if (violation &&
      tensor.dim == WithOnesOf(tensor.dim, NormPartsOf(node).x->dim))
    violation->visible_to_library = false;
  return violation;
}

MaybeViolation CheckNorm(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 2, kMaxRank));
  const absl::string_view letters = NormOpOf(node).in;
  for (size_t i = 0; i < letters.size(); ++i) {
    // The first input of bn_finalize holds sums, which have the shape of the
    // statistics.
    const char letter =
        node.op->name == "bn_finalize" && i == 0 ? 'm' : letters[i];
    TS_ENFORCE(CheckInputShape(node, *node.in[i], letter));
  }
  for (const auto& [name, tensor] : node.attached)
    TS_ENFORCE(CheckInputShape(node, *tensor, NormLetterOf(name)));
  // The frontend does not pass a norm's compute type to cuDNN, so cuDNN cannot
  // refuse it.
  if (!IsFloat(node.op->compute))
    return ViolatesInvisibly(Constraint::kType, node.Label(),
                             " cannot be computed in ", Name(node.op->compute));
  return std::nullopt;
}

// Whether the norm keeps some leading axes and normalises over all the rest.
bool NormalisesLastAxes(const Node& node) {
  const Dims statistics = StatisticsShape(node);
  const auto first =
      std::ranges::mismatch(statistics, NormPartsOf(node).x->dim).in1;
  return std::all_of(first, statistics.end(),
                     [](int64_t size) { return size == 1; });
}

// Whether any tensor of statistics is not f32. Epsilon and momentum count as
// statistics here.
bool HasNonF32Statistics(const Node& node) {
  bool odd = false;
  const auto note = [&](const Tensor* tensor, char letter) {
    odd = odd ||
          (absl::StrContains("miqe", letter) && tensor->type != DataType::kF32);
  };
  const NormOp& op = NormOpOf(node);
  for (size_t i = 0; i < op.in.size(); ++i) note(node.in[i], op.in[i]);
  for (size_t i = 0; i < op.out.size(); ++i) note(node.out[i], op.out[i]);
  for (const auto* named : {&node.attached, &node.results}) {
    for (const auto& [name, tensor] : *named) note(tensor, NormLetterOf(name));
  }
  return odd;
}

void AssessPerChannelNorm(const Node& node, const Topology& topology,
                          Support& support) {
  const NormParts parts = NormPartsOf(node);
  const Tensor& x = *parts.x;
  const std::string& name = node.op->name;
  support.Cite(kBatchNormSection);
  support.Expect(name.starts_with("instancenorm") || name == "batchnorm" ||
                     name == "batchnorm_backward" ||
                     (name == "genstats" && topology.Has(Family::kConv)),
                 "the op is listed only within precompiled patterns");
  support.Expect(topology.nodes().size() == 1 || name == "genstats",
                 "the fusions are listed one by one");
  support.Expect(name != "instancenorm" || node.Has("mean"),
                 "only training is listed");
  support.Expect((x.rank() == 4 || x.rank() == 5) &&
                     x.dim[1] * ElementBytes(x.type) % 16 == 0 &&
                     LayoutSupport(node, topology, ChannelsLast(x.rank())) ==
                         Documented::kYes,
                 "the data is packed NHWC, with channels that fill 16 bytes");
  for (const Tensor* tensor : TensorsOf(node)) {
    const bool is_data = tensor == &x || tensor == parts.dy ||
                         (tensor == node.out[0] && name != "genstats");
    support.Expect(is_data ? tensor->type == x.type && IsCommonFloat(x.type)
                           : tensor->type == DataType::kF32,
                   "the data is of one type, and the rest is f32");
  }
}

void AssessNormSupport(const Node& node, const Topology& topology,
                       Support& support) {
  if (NormOpOf(node).axes >= NormalisedAxes::kSpatial)
    return AssessPerChannelNorm(node, topology, support);
  const NormParts parts = NormPartsOf(node);
  const Tensor& x = *parts.x;
  const bool adaptive =
      NormOpOf(node).axes == NormalisedAxes::kOfScalePerSample;
  support.Cite(kNormsSection);
  support.Require(
      x.rank() <= 5 && (!adaptive || x.rank() == 3) && NormalisesLastAxes(node),
      "a norm has rank 2 to 5, an adaptive one 3, and folds its last axes");
  support.Require(
      !HasNonF32Statistics(node) && node.op->compute == DataType::kF32,
      "a norm's arithmetic and statistics are f32");
  support.Expect(ElementCount(ScaleShape(node)) > 1 &&
                     (parts.epsilon == nullptr || parts.epsilon->by_value),
                 "a norm folds several elements, and takes epsilon by value");
  for (const Tensor* tensor : TensorsOf(node)) {
    support.Require(IsCommonFloat(tensor->type) ||
                        (IsFp8(tensor->type) && tensor == node.out[0] &&
                         parts.dy == nullptr),
                    "the types are f32, f16 and bf16, and for y also FP8");
    support.Require(tensor->alignment >= kDefaultAlignment,
                    "a norm's tensors are aligned to 16 bytes");
    if (parts.dy != nullptr && tensor->dim == x.dim)
      support.Expect(tensor->type == x.type,
                     "the backward pass mixes no types");
    // If x is a single row, the data has the scale's shape too, and must not be
    // mistaken for a weight.
    if (tensor == parts.bias ||
        (tensor->dim == parts.scale->dim && tensor->dim != x.dim))
      support.Expect(tensor->type == parts.scale->type,
                     "the weights have one type");
  }
  Documented layout = Documented::kNo;
  for (const AxisOrder& order :
       {RowMajor(x.rank()), ChannelsLast(x.rank()), ColumnMajor(x.rank())}) {
    if (std::ranges::all_of(TensorsOf(node), [&](const Tensor* tensor) {
          return topology.RoleOf(*tensor) == Role::kVirtual ||
                 Follows(*tensor, order);
        }))
      layout = std::max(
          {layout, Documented::kUnknown, LayoutSupport(node, topology, order)});
  }
  support.Limit(layout,
                "all of a norm's tensors are packed in one order of axes");
  // NVIDIA's guide allows a chain of pointwise ops before and after the norm.
  const auto is_like_x = [&](const Tensor* tensor) {
    return tensor->dim == x.dim &&
           (topology.RoleOf(*tensor) == Role::kVirtual ||
            tensor->stride == x.stride);
  };
  for (const Node& other : topology.nodes()) {
    support.Expect(
        &other == &node || (IsElementwise(*other.op) &&
                            TypeSupport(other) == Documented::kYes &&
                            std::ranges::all_of(TensorsOf(other), is_like_x)),
        "only a chain of pointwise ops, without a broadcast, is listed around "
        "a norm");
  }
}

// clang-format off
std::vector<AttributeSpec> NormAttributesOf(const std::string& name) {
  using enum AttributeSpec::Kind;
  const AttributeSpec inv_variance = Optional("inv_variance", kResult,
    {"set_forward_phase(fe::NormFwdPhase_t::TRAINING)", "norm_forward_phase=cudnn.norm_forward_phase.TRAINING", "INV_VARIANCE", "InvVariance"});
  if (name == "rmsnorm") return {Optional("bias", kTensor, {"set_bias({bias})", "bias={bias}", "BIAS", "Bias"}), inv_variance};
  if (name == "rmsnorm_backward") return {Optional("dbias", kResult, {"has_dbias(true)", "has_dbias=True", "DBIAS", "DBias"})};
  std::vector<AttributeSpec> attributes;
  if (name == "batchnorm" || name == "bn_finalize") {
    attributes = {
      Optional("running_mean", kTensor, {"", "", "PREV_RUNNING_MEAN", "InRunningMean"}),
      Optional("running_variance", kTensor, {"", "", "PREV_RUNNING_VAR", "InRunningVar"}),
      Optional("momentum", kTensor, {"set_previous_running_stats({running_mean}, {running_variance}, {momentum})", "", "MOMENTUM", "expavgfactorDesc"}),
      Optional("next_mean", kResult, {"", "", "NEXT_RUNNING_MEAN", "OutRunningMean"}),
      Optional("next_variance", kResult, {"", "", "NEXT_RUNNING_VAR", "OutRunningVar"})};
    for (AttributeSpec& part : attributes) part.needs = {"running_mean", "running_variance", "momentum", "next_mean", "next_variance"};
  } else if (name.ends_with("norm")) {
    attributes = {Needing(Optional("mean", kResult, {"", "", "MEAN", "Mean"}), {"inv_variance"}), Needing(inv_variance, {"mean"})};
    if (name == "adalayernorm") attributes.push_back(Optional("bias", kTensor, {"", "bias={bias}", "BIAS", "Bias"}));
  }
  if (name.starts_with("batchnorm")) attributes.push_back(Legacy("per_activation", kFlag));
  if (name == "batchnorm_inference") attributes.push_back(Legacy("epsilon", kTensor));
  return attributes;
}

LogBinding BackendLogOf(const NormOp& op) {
  const std::string name = op.name;
  if (name == "genstats") return {"GEN_STATS", "X Sum SqSum"};
  if (name == "dbn_weight") return {"BN_BWD_WEIGHTS",
    "dyDesc xDesc BNmeanDesc BNinvstdDesc BNscaleDesc dGammaDesc dBetaDesc eqDyScaleDesc eqXScaleDesc eqBiasDesc"};
  if (op.backend_mode == nullptr) return {};
  return {name.ends_with("_backward") ? "NORM_BACKWARD" : "NORM_FORWARD",
          absl::StrReplaceAll(op.frontend_ports, {{"SCALE", "Scale"}, {"BIAS", "Bias"}, {"EPSILON", "epsilonDesc"}, {"MEAN", "Mean"}, {"INV_VARIANCE", "InvVariance"}}),
          absl::StrCat("mode=", op.backend_mode), "fmode"};
}

// Returns a norm's binding. The frontend's C++ takes epsilon and the saved
// statistics through setters, and not as arguments.
OpBinding NormBindingOf(const NormOp& op) {
  const std::string name = op.name;
  OpBinding binding{.attributes_class = op.attributes_class, .cpp = name + "({inputs})", .python = name + "({inputs})",
                    .frontend_log = {op.frontend_tag, op.frontend_ports, "", "forward_phase"}, .backend_log = BackendLogOf(op)};
  if (name == "bn_finalize" || name == "dbn_weight") {
    binding.python.clear();
  } else if (name == "rmsnorm_backward") {
    binding.setters = {{"has_dbias(false)", "has_dbias=False", "dbias"}};
  } else if (name.ends_with("_backward")) {
    binding.cpp = name + "({0}, {1}, {2})";
    binding.setters = {{"set_saved_mean_and_inv_variance({3}, {4})"}};
  } else if (name == "batchnorm") {
    binding.cpp = "batchnorm({0}, {1}, {2})";
    binding.python = "batchnorm({0}, {1}, {2}, {running_mean}, {running_variance}, {3}, {momentum})";
    binding.setters = {{"set_epsilon({3})"}};
  } else if (name.ends_with("norm")) {
    const bool takes_bias = op.in == "xsbe";
    binding.cpp = name + (takes_bias ? "({0}, {1}, {2})" : name == "rmsnorm" ? "({0}, {1})" : "({0}, {1}, {bias})");
    binding.python = name + "(input={0}, scale={1})";
    binding.setters = {takes_bias ? FixedSetter{"set_epsilon({3})", "bias={2}, epsilon={3}"} : FixedSetter{"set_epsilon({2})", "epsilon={2}"},
      {"set_forward_phase(fe::NormFwdPhase_t::INFERENCE)", "norm_forward_phase=cudnn.norm_forward_phase.INFERENCE", "inv_variance"}};
  }
  return binding;
}
// clang-format on

// Whether an axis that is normalised over has a larger stride than an axis that
// is kept.
bool NormalisesOuterAxes(const Node& node) {
  const Tensor& x = *NormPartsOf(node).x;
  const Dims statistics = StatisticsShape(node);
  bool folded = false;
  for (int axis : OrderOf(x)) {
    if (folded && statistics[axis] > 1) return true;
    folded = folded || statistics[axis] < x.dim[axis];
  }
  return false;
}

using N = const Node&;
// clang-format off
constexpr auto kNormTraits = std::to_array<OpTrait>({
  {19, "bias", "bias", true, [](N n) { return n.Has("bias"); }},
  {44, "dbias", "bias gradient", true, [](N n) { return n.Has("dbias"); }},
  {45, "stats", "statistics", true, [](N n) { return n.Has("inv_variance"); }},
  {67, "running_stats", "running statistics", true, [](N n) { return n.Has("momentum"); }},
  {68, "norm_stats_not_f32", "statistics not in f32", true, HasNonF32Statistics},
  {69, "norm_of_one", "norm of one element", false, [](N n) { return StatisticsShape(n) == NormPartsOf(n).x->dim; }},
  {70, "norm_outer_axes", "norm over outer axes", false, NormalisesOuterAxes},
  {kNewTrait, "per_activation", "per activation", true, [](N n) { return n.op->Get("per_activation", false); }},
});
// clang-format on

std::array<const Tensor*, 2> NormSavedInputs(const Node& node) {
  const NormParts parts = NormPartsOf(node);
  if (parts.dy == nullptr) return {};
  return {parts.mean, parts.inv_variance};
}

}  // namespace

NormParts NormPartsOf(const Node& node) {
  const auto find = [&](char letter) {
    const size_t position = NormOpOf(node).in.find(letter);
    return position == absl::string_view::npos ? nullptr : node.in[position];
  };
  return {find('x'),
          find('d'),
          find('s'),
          find('b') != nullptr ? find('b') : node.Attached("bias"),
          find('e') != nullptr ? find('e') : node.Attached("epsilon"),
          find('m'),
          find('i'),
          find('q'),
          find('n')};
}

NormLetters NormLettersOf(const std::string& op) {
  return {NormOpNamed(op).in, NormOpNamed(op).out};
}

char NormLetterOf(const std::string& attribute) {
  if (attribute == "momentum" || attribute == "epsilon") return 'e';
  return attribute.ends_with("bias") ? 'b' : 'm';
}

Dims StatisticsShape(const Node& node) {
  const NormParts parts = NormPartsOf(node);
  const NormalisedAxes axes = NormOpOf(node).axes;
  Dims shape = parts.x->dim;
  if (node.op->Get("per_activation", false)) {
    shape[0] = 1;
    return shape;
  }
  for (int axis = 0; axis < parts.x->rank(); ++axis) {
    const bool kept = axis == 0 ? axes == NormalisedAxes::kOfScalePerSample ||
                                      axes == NormalisedAxes::kSpatial
                                : axis == 1 && axes >= NormalisedAxes::kSpatial;
    if (!kept &&
        (axes >= NormalisedAxes::kSpatial || parts.scale->dim[axis] != 1))
      shape[axis] = 1;
  }
  return shape;
}

std::vector<OpSpec> NormSpecs() {
  std::vector<OpSpec> specs;
  specs.reserve(kNormOps.size());
  for (const NormOp& op : kNormOps) {
    // A norm counts as two terms, since it visits each element a few times
    // whatever the size of the group that is normalised together.
    specs.push_back({op.name, Family::kNorm, static_cast<int>(op.in.size()),
                     static_cast<int>(op.out.size()), NormAttributesOf(op.name),
                     CheckNorm, InferNormShape, FixedTerms<2>,
                     NormBindingOf(op)});
  }
  return specs;
}

template <>
FamilySpec DescribeFamily<Family::kNorm>() {
  return {.ops = NormSpecs(),
          .traits = {kNormTraits.begin(), kNormTraits.end()},
          .precedence = 5,
          .usual_rank = 4,
          .has_statistics = true,
          .may_need_fusion = true,
          .saved_inputs = NormSavedInputs,
          .assess_support = AssessNormSupport};
}

}  // namespace tensorsift
