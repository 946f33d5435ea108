// Layer, RMS, adaptive, instance and batch norms, their gradients, and batch
// norm's helpers.

#include "engine/graph/norm.h"

#include <algorithm>
#include <array>

#include "engine/graph/layout.h"
#include "engine/graph/op_rules.h"
#include "engine/graph/topology.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

enum class Axes : uint8_t {
  kOfScale,           // Those on which the scale is not 1.
  kOfScalePerSample,  // The same, but the scale may also differ by sample.
  kSpatial,
  kAllButChannels,
};

struct NormOp {
  const char* name;
  Axes axes;
  absl::string_view in;
  absl::string_view out;
};

constexpr auto kNormOps = std::to_array<NormOp>({
    {"layernorm", Axes::kOfScale, "xsbe", "x"},
    {"rmsnorm", Axes::kOfScale, "xse", "x"},
    {"adalayernorm", Axes::kOfScalePerSample, "xse", "x"},
    {"instancenorm", Axes::kSpatial, "xsbe", "x"},
    {"batchnorm", Axes::kAllButChannels, "xsbe", "xmi"},
    {"batchnorm_inference", Axes::kAllButChannels, "xmisb", "x"},
    {"layernorm_backward", Axes::kOfScale, "dxsmi", "xss"},
    {"rmsnorm_backward", Axes::kOfScale, "dxsi", "xs"},
    {"adalayernorm_backward", Axes::kOfScalePerSample, "dxsmi", "xss"},
    {"instancenorm_backward", Axes::kSpatial, "dxsmi", "xss"},
    {"batchnorm_backward", Axes::kAllButChannels, "dxsmi", "xss"},
    {"genstats", Axes::kAllButChannels, "x", "mm"},
    {"bn_finalize", Axes::kAllButChannels, "xqsben", "ssmi"},
    {"dbn_weight", Axes::kAllButChannels, "dxmis", "sssss"},
});

const NormOp& NormOpNamed(const std::string& name) {
  return *std::ranges::find_if(
      kNormOps, [&](const NormOp& op) { return name == op.name; });
}
const NormOp& NormOpOf(const Node& node) { return NormOpNamed(node.op->name); }

Dims ScaleShape(const Node& node) {
  const NormParts parts = NormPartsOf(node);
  Dims shape = parts.x->dim;
  const bool by_channel = NormOpOf(node).axes >= Axes::kSpatial;
  for (int axis = 0; axis < parts.x->rank(); ++axis) {
    if (by_channel ? axis != 1 : parts.scale->dim[axis] == 1) shape[axis] = 1;
  }
  return shape;
}

Dims ShapeOf(char letter, const Node& node) {
  const Tensor& x = *NormPartsOf(node).x;
  if (letter == 'x' || letter == 'd') return x.dim;
  if (letter == 's' || letter == 'b') return ScaleShape(node);
  return letter == 'e' || letter == 'n' ? Dims(x.rank(), 1)
                                        : StatisticsShape(node);
}

std::vector<Dims> Infer(const Node& node) {
  std::vector<Dims> shapes;
  for (char letter : NormOpOf(node).out)
    shapes.push_back(ShapeOf(letter, node));
  for (const std::string& name : node.ResultNames())
    shapes.push_back(ShapeOf(NormLetterOf(name), node));
  return shapes;
}

MaybeViolation CheckPart(const Node& node, const Tensor& tensor, char letter) {
  MaybeViolation violation = CheckShapeIs(node, tensor, ShapeOf(letter, node));
  // What stretches over x could still be given a meaning, so cuDNN is not wrong
  // to accept it.
  if (violation && std::ranges::equal(tensor.dim, NormPartsOf(node).x->dim,
                                      [](int64_t part, int64_t whole) {
                                        return part == 1 || part == whole;
                                      }))
    violation->visible_to_engine = false;
  return violation;
}

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 2, kMaxRank)) return violation;
  const absl::string_view letters = NormOpOf(node).in;
  for (size_t i = 0; i < letters.size(); ++i) {
    // Sums are statistics already.
    const char letter =
        node.op->name == "bn_finalize" && i == 0 ? 'm' : letters[i];
    if (auto violation = CheckPart(node, *node.in[i], letter)) return violation;
  }
  for (const auto& [name, tensor] : node.attached) {
    if (auto violation = CheckPart(node, *tensor, NormLetterOf(name)))
      return violation;
  }
  // The frontend does not hand a norm's compute type on.
  if (!IsFloat(node.op->compute))
    return ViolatesUnseen(Rule::kType, node.Label(), " cannot be computed in ",
                          Name(node.op->compute));
  return std::nullopt;
}

// Each element is visited a few times, whatever the size of its group.
int64_t Terms(const Node& /*node*/) { return 2; }

Documented IsDocumented(const Node& node, const Topology& topology) {
  const NormParts parts = NormPartsOf(node);
  const Tensor& x = *parts.x;
  const bool by_channel = NormOpOf(node).axes >= Axes::kSpatial;
  const bool usual_rank =
      x.rank() == 4 || (by_channel ? x.rank() == 5 : x.rank() == 3);
  const std::string& name = node.op->name;
  if (topology.nodes().size() == 1 &&
      (name == "genstats" || name == "dbn_weight" ||
       name == "batchnorm_inference"))
    return Documented::kUnknown;
  if (!usual_rank || node.op->compute != DataType::kF32 ||
      ElementCount(ScaleShape(node)) == 1)
    return Documented::kUnknown;
  std::vector<const Tensor*> tensors = node.Operands();
  tensors.insert(tensors.end(), node.out.begin(), node.out.end());
  for (const Tensor* tensor : tensors) {
    const bool data =
        tensor->dim == x.dim && tensor->type == x.type && IsHalfWidth(x.type);
    if (!data && tensor->type !=
                     (tensor == parts.count ? DataType::kI64 : DataType::kF32))
      return Documented::kUnknown;
  }
  if (by_channel)
    return std::max(DocumentedLayout(node, topology, ChannelsLast(x.rank())),
                    Documented::kUnknown);
  // The normalised axes are the last ones.
  const Dims statistics = StatisticsShape(node);
  const auto first = std::ranges::mismatch(statistics, x.dim).in1;
  if (std::any_of(first, statistics.end(),
                  [](int64_t size) { return size > 1; }))
    return Documented::kUnknown;
  return std::max(DocumentedLayout(node, topology, RowMajor(x.rank())),
                  Documented::kUnknown);
}

std::vector<AttributeSpec> AttributesOf(const std::string& name) {
  using enum AttributeSpec::Kind;
  if (name == "rmsnorm") return {{"bias", kTensor}, {"inv_variance", kResult}};
  if (name == "rmsnorm_backward") return {{"dbias", kResult}};
  std::vector<AttributeSpec> attributes;
  if (name == "batchnorm" || name == "bn_finalize") {
    const std::vector<std::string> running = {"running_mean",
                                              "running_variance", "momentum",
                                              "next_mean", "next_variance"};
    for (const std::string& part : running)
      attributes.push_back(Needing(
          {part, part.starts_with("next_") ? kResult : kTensor}, running));
  } else if (name.ends_with("norm")) {
    attributes = {Needing({"mean", kResult}, {"inv_variance"}),
                  Needing({"inv_variance", kResult}, {"mean"})};
    if (name == "adalayernorm") attributes.push_back({"bias", kTensor});
  }
  return attributes;
}

}  // namespace

NormParts NormPartsOf(const Node& node) {
  const auto find = [&](char letter) {
    const size_t position = NormOpOf(node).in.find(letter);
    return position == absl::string_view::npos ? nullptr : node.in[position];
  };
  return {find('x'), find('d'),
          find('s'), find('b') != nullptr ? find('b') : node.Attached("bias"),
          find('e'), find('m'),
          find('i'), find('q'),
          find('n')};
}

NormLetters NormLettersOf(const std::string& op) {
  return {NormOpNamed(op).in, NormOpNamed(op).out};
}

char NormLetterOf(const std::string& attribute) {
  if (attribute == "momentum") return 'e';
  return attribute.ends_with("bias") ? 'b' : 'm';
}

Dims StatisticsShape(const Node& node) {
  const NormParts parts = NormPartsOf(node);
  const Axes axes = NormOpOf(node).axes;
  Dims shape = parts.x->dim;
  for (int axis = 0; axis < parts.x->rank(); ++axis) {
    const bool kept =
        axis == 0 ? axes == Axes::kOfScalePerSample || axes == Axes::kSpatial
                  : axis == 1 && axes >= Axes::kSpatial;
    if (!kept && (axes >= Axes::kSpatial || parts.scale->dim[axis] != 1))
      shape[axis] = 1;
  }
  return shape;
}

std::vector<OpSpec> NormSpecs() {
  std::vector<OpSpec> specs;
  specs.reserve(kNormOps.size());
  for (const NormOp& op : kNormOps) {
    specs.push_back({op.name, Family::kNorm, static_cast<int>(op.in.size()),
                     static_cast<int>(op.out.size()), AttributesOf(op.name),
                     Check, Infer, Terms, IsDocumented});
  }
  return specs;
}

}  // namespace tensorsift
