// Finds the inputs that a backward pass takes from its forward pass, and
// computes boxes of them for the bounds that a large reproducer lists.

#include "fuzz/reproducer/derived_inputs.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <absl/strings/str_join.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/ops/attention.h"
#include "engine/ops/norm.h"
#include "fuzz/reproducer/dialect.h"
#include "oracle/attention_constants.h"
#include "oracle/indexing.h"
#include "oracle/norm_formulas.h"
#include "oracle/sample.h"

namespace tensorsift::reproducer {

namespace {

// The scalars of attention's forward pass, worked out from those of its
// backward pass.
struct Factors {
  double scores;  // Multiplies the product of q and k.
  double soft_cap;
  double dropout;     // Multiplies the probabilities that dropout keeps.
  double fp8_output;  // Multiplies o. It is 1 without FP8.
};

Factors FactorsOf(const Node& node, const InputBoxes& inputs) {
  const oracle::AttentionConstants constants(
      node, {},
      [&](const Tensor& scalar) { return inputs.RecipeOf(scalar).At(0); });
  const oracle::Fp8Scales& fp8 = constants.fp8;
  return {constants.scale * fp8.descale[kQ] * fp8.descale[kK],
          constants.soft_cap, constants.dropout_scale,
          fp8.p * fp8.p_back * fp8.descale[kV] / fp8.descale[kO]};
}

// Returns a graph of the backward op's forward pass, with o and stats as its
// outputs. For FP8 attention that graph is in f32, and does not scale o.
Graph ForwardPassOf(const Node& node, const Factors& factors) {
  const bool is_fp8 = IsFp8Attention(*node.op);
  Op op = *node.op;
  op.name = "sdpa";
  std::erase_if(op.attributes, [](const auto& attribute) {
    return FindOpSpec("sdpa")->FindAttribute(attribute.first) == nullptr ||
           attribute.first == "scale_tensor";
  });
  op.attributes["scale"] = factors.scores;
  op.in.resize(kV + 1);
  op.out = {node.in[kO]->name};
  op.attributes["stats"] = node.in[kStats]->name;
  std::set<const Tensor*> used = {node.in[kQ], node.in[kK], node.in[kV],
                                  node.in[kO], node.in[kStats]};
  for (const auto& [name, tensor] : node.attached) {
    if (op.attributes.contains(name)) used.insert(tensor);
  }
  Graph graph{.ops = {op}};
  for (const Tensor* operand : oracle::OperandsOf(node)) {
    if (used.erase(operand) == 0) continue;
    Tensor& copy = graph.tensors.emplace_back(*operand);
    copy.ragged_offset.clear();
    copy.output = operand == node.in[kO] || operand == node.in[kStats];
    if (is_fp8 && IsFloat(copy.type)) copy.type = DataType::kF32;
  }
  return graph;
}

// Returns the graph's tensor that has the same name as `tensor`.
const Tensor& Namesake(const Graph& graph, const Tensor& tensor) {
  return *std::ranges::find(graph.tensors, tensor.name, &Tensor::name);
}

// Prints the tensors' indices, with -1 for null.
std::string Indices(const std::vector<const Tensor*>& tensors,
                    const Topology& topology) {
  return absl::StrJoin(
      tensors, ", ", [&](std::string* out, const Tensor* tensor) {
        absl::StrAppend(out,
                        tensor == nullptr ? -1 : topology.IndexOf(*tensor));
      });
}

TemplateData DescribeAttention(const Node& node, const DerivedInputs& derived,
                               const Topology& topology,
                               const Factors& factors) {
  const Band band = BandOf(*node.op);
  const std::vector<double> slopes = oracle::PositionSlopes(node);
  return {{"index", node.index},
          {"depth", node.in[kQ]->dim[3]},
          {"width", node.in[kV]->dim[3]},
          {"tensors",
           Indices({node.in[kQ], node.in[kK], node.in[kV], derived.first,
                    derived.second, node.Attached("score_factor"),
                    node.Attached("score_term"), node.Attached("bias"),
                    node.Attached("dropout_mask"), node.Attached("sink"),
                    node.Attached("q_lengths"), node.Attached("kv_lengths")},
                   topology)},
          {"scale", Number(factors.scores)},
          {"cap", Number(factors.soft_cap)},
          {"gain", Number(factors.dropout * factors.fp8_output)},
          {"left", band.left - 1},
          {"right", band.right},
          {"bottom_right", band.from_bottom_right ? 1 : 0},
          {"slopes", slopes.empty() ? "" : Numbers(slopes)}};
}

}  // namespace

DerivedInputs DerivedInputsOf(const Node& node, const Topology& topology) {
  const auto is_input = [&](const Tensor* tensor) {
    return topology.RoleOf(*tensor) == Role::kInput;
  };
  const auto generated = [&](const Tensor* tensor) {
    return tensor != nullptr && oracle::IsGenerated(topology, *tensor)
               ? tensor
               : nullptr;
  };
  const auto saved = FamilyOf(node).saved_inputs;
  if (saved == nullptr ||
      !(IsAttention(node) ? std::ranges::all_of(node.Operands(), is_input)
                          : is_input(NormPartsOf(node).x)))
    return {};
  return {generated(saved(node)[0]), generated(saved(node)[1])};
}

const Node* NodeDeriving(const Tensor& input, const Topology& topology) {
  for (const Node& node : topology.nodes()) {
    const DerivedInputs derived = DerivedInputsOf(node, topology);
    if (&input == derived.first || &input == derived.second) return &node;
  }
  return nullptr;
}

TemplateData DescribeDerivations(const Topology& topology,
                                 const InputBoxes& inputs) {
  TemplateData data;
  for (const Node& node : topology.nodes()) {
    const DerivedInputs derived = DerivedInputsOf(node, topology);
    if (derived.empty()) continue;
    data[IsAttention(node) ? "has_attention" : "has_norm"] = true;
    if (IsAttention(node)) {
      data["attentions"].push_back(
          DescribeAttention(node, derived, topology, FactorsOf(node, inputs)));
      continue;
    }
    const NormParts parts = NormPartsOf(node);
    data["norms"].push_back(
        {{"index", node.index},
         {"tensors",
          Indices({parts.x, derived.first, derived.second}, topology)},
         {"centres", parts.mean != nullptr ? 1 : 0},
         {"epsilon", oracle::kNormEpsilon},
         {"dim", Integers(StatisticsShape(node))},
         {"groups", ElementCount(StatisticsShape(node))}});
  }
  return data;
}

std::optional<oracle::Bounds> InputBoxes::Read(const Tensor& input,
                                               const oracle::Box& box) const {
  const Node* node = NodeDeriving(input, *topology_);
  if (node == nullptr) return ReadGenerated(input, box);
  return IsAttention(*node) ? ReadAttention(*node, input, box)
                            : ReadNorm(*node, input, box);
}

oracle::Bounds InputBoxes::ReadGenerated(const Tensor& input,
                                         const oracle::Box& box) const {
  const Dims weights = PackedStrides(input.dim);
  oracle::Bounds bounds;
  for (int64_t position : box.PositionsIn(oracle::Box::Whole(input.dim))) {
    // Elements that share an address have the value of the first of them.
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (input.stride[axis] == 0 && (axis > 0 || input.ragged_offset.empty()))
        position -= position / weights[axis] % input.dim[axis] * weights[axis];
    }
    bounds.push_back(oracle::Bound::Exactly(RecipeOf(input).At(position)));
  }
  return bounds;
}

std::optional<oracle::Bounds> InputBoxes::ReadAttention(
    const Node& node, const Tensor& input, const oracle::Box& box) const {
  const Factors factors = FactorsOf(node, *this);
  const Graph graph = ForwardPassOf(node, factors);
  const Topology forward(graph);
  if (forward.violation()) return std::nullopt;
  const std::optional<oracle::BoxPath> path =
      oracle::BoxPath::Trace(forward, Namesake(graph, input), box);
  if (!path || !path->box().Contains(box)) return std::nullopt;
  const oracle::Bounds computed = path->Evaluate(
      [&](const Tensor& operand, const oracle::Box& part) {
        return ReadGenerated(Namesake(topology_->graph(), operand), part);
      },
      {});
  oracle::Bounds bounds;
  for (int64_t position : box.PositionsIn(path->box())) {
    // A row that the forward pass need not write gets 0.
    double value = computed[position].value;
    if (&input == node.in[kO])
      value = oracle::Settled(value * factors.fp8_output, input.type);
    bounds.push_back(oracle::Bound::Exactly(std::isnan(value) ? 0 : value));
  }
  return bounds;
}

std::optional<oracle::Bounds> InputBoxes::ReadNorm(
    const Node& node, const Tensor& input, const oracle::Box& box) const {
  constexpr int64_t kMostElements = 1 << 22;
  const NormParts parts = NormPartsOf(node);
  oracle::Box frame = oracle::Box::Whole(parts.x->dim);
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input.dim[axis] > 1) frame.CopyAxis(axis, box, axis);
  }
  if (ElementCount(frame.size) > kMostElements) return std::nullopt;
  const oracle::Bounds x = ReadGenerated(*parts.x, frame);
  std::vector<double> sums(ElementCount(box.size));
  std::vector<double> squares(sums.size());
  const oracle::Bound* next = x.data();
  for (int64_t group : oracle::BroadcastIndices(box.size, frame.size)) {
    sums[group] += next->value;
    squares[group] += next->value * next->value;
    ++next;
  }
  const double count =
      static_cast<double>(x.size()) / static_cast<double>(sums.size());
  oracle::Bounds bounds;
  for (size_t i = 0; i < sums.size(); ++i) {
    const double mean = parts.mean == nullptr ? 0 : sums[i] / count;
    const double variance = squares[i] / count - mean * mean;
    bounds.push_back(oracle::Bound::Exactly(oracle::Settled(
        &input == parts.mean ? mean
                             : 1 / std::sqrt(variance + oracle::kNormEpsilon),
        input.type)));
  }
  return bounds;
}

}  // namespace tensorsift::reproducer
