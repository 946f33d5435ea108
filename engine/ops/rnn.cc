// The RNN family: a stack of LSTM, GRU, ReLU or tanh layers, and its backward
// pass.

#include "engine/ops/rnn.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {

namespace {

int64_t GatesOf(RnnCell cell) {
  if (cell == RnnCell::kLstm) return 4;
  return cell == RnnCell::kGru ? 3 : 1;
}

MaybeViolation CheckSequenceLengths(const Node& node, const RnnSizes& sizes) {
  if (!node.Has("lengths")) return std::nullopt;
  const Dims& lengths = sizes.lengths;
  const Dims& x = node.in[0]->dim;
  if (lengths.empty() || std::ssize(lengths) != sizes.batch ||
      std::ranges::min(lengths) < 1 || std::ranges::max(lengths) > x[0])
    return Violates(Constraint::kIndex, node.Label(),
                    " needs a length from 1 to ", x[0], " for each sequence");
  if (!sizes.packed) return std::nullopt;
  if (!std::ranges::is_sorted(lengths, std::greater()))
    return Violates(Constraint::kIndex, node.Label(),
                    " is packed, so its lengths must not increase");
  return CheckShapeIs(node, *node.in[0], sizes.SequenceShape(x[2]));
}

MaybeViolation CheckLayers(const Node& node, const RnnSizes& sizes) {
  if (sizes.directions > 2)
    return Violates(Constraint::kShape, node.Label(), " has ", sizes.directions,
                    " directions on the first axis of '", node.in[1]->name,
                    "', and may have 1 or 2");
  if (node.Has("w_deeper") != (sizes.layers > 1))
    return Violates(Constraint::kAttribute, node.Label(),
                    " needs 'w_deeper' if and only if it has several layers");
  if (sizes.cell != RnnCell::kLstm && node.op->HasOneOf("cx|cy|w_projection"))
    return Violates(Constraint::kAttribute, node.Label(),
                    " has a cell state or a projection, which only an LSTM "
                    "has");
  if (node.Has("w_projection") && sizes.outputs >= sizes.hidden)
    return Violates(Constraint::kShape, node.Label(),
                    " must project to fewer values than it has cells");
  const double dropout = node.op->Get("dropout", 0.5);
  if (!(dropout > 0 && dropout < 1))
    return Violates(Constraint::kAttribute, node.Label(),
                    " needs a dropout between 0 and 1");
  return std::nullopt;
}

MaybeViolation CheckRnn(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 3, 3));
  TS_ENFORCE(CheckRealsAreFinite(node));
  const RnnSizes sizes(node);
  TS_ENFORCE(CheckSequenceLengths(node, sizes));
  TS_ENFORCE(CheckLayers(node, sizes));
  for (const char* name : kRnnOperands) {
    if (const Tensor* operand = RnnOperand(node, name))
      TS_ENFORCE(CheckShapeIs(node, *operand, RnnOperandShape(sizes, name)));
  }
  return CheckFloats(node);
}

std::vector<Dims> InferRnnShapes(const Node& node) {
  const RnnSizes sizes(node);
  const Dims& x = node.in[0]->dim;
  std::vector<Dims> shapes = {
      {x[0], x[1], ElementCount({sizes.directions, sizes.outputs})}};
  for (const auto& [name, tensor] : node.results)
    shapes.push_back(RnnOperandShape(sizes, name == "hy" ? "hx" : "cx"));
  return shapes;
}

MaybeViolation CheckRnnBackward(const Node& node) {
  const Node& forward = *node.forward;
  if (forward.op->name != "rnn")
    return Violates(Constraint::kDanglingName, node.Label(), " needs '",
                    node.in[1]->name, "' to be the result of an rnn");
  TS_ENFORCE(CheckRanks(node, 3, 3));
  TS_ENFORCE(CheckShapeIs(node, *node.in[0], node.in[1]->dim));
  const RnnSizes sizes(forward);
  for (const auto& [name, tensor] : node.attached)
    TS_ENFORCE(CheckShapeIs(
        node, *tensor, RnnOperandShape(sizes, name == "dhy" ? "hx" : "cx")));
  if (sizes.cell != RnnCell::kLstm && node.op->HasOneOf("dcx|dcy"))
    return Violates(Constraint::kAttribute, node.Label(),
                    " has a cell state, which only an LSTM has");
  for (const auto& [name, tensor] : node.results) {
    // A missing initial state is zero, and still has a gradient.
    if (!name.ends_with("x") && RnnOperand(forward, name.substr(1)) == nullptr)
      return Violates(Constraint::kAttribute, node.Label(), " has '", name,
                      "', but its rnn has no '", name.substr(1), "'");
  }
  return CheckFloats(node);
}

std::vector<Dims> InferRnnGradients(const Node& node) {
  const RnnSizes sizes(*node.forward);
  std::vector<Dims> shapes = {node.forward->in[0]->dim};
  for (const auto& [name, tensor] : node.results)
    shapes.push_back(RnnOperandShape(sizes, name.substr(1)));
  return shapes;
}

// Returns the multiplications of a whole pass for each element of the op's
// results, which is what CostOf needs.
int64_t RnnTerms(const Node& node) {
  const bool backward = node.forward != nullptr;
  const RnnSizes sizes(backward ? *node.forward : node);
  const int64_t work = ElementCount(
      {backward ? 3 : 1, sizes.steps, sizes.batch, sizes.WorkOfOneRow()});
  double results = 0;
  for (const Tensor* result : node.out)
    results += static_cast<double>(ElementCount(result->dim));
  return static_cast<int64_t>(
      std::clamp(static_cast<double>(work) / results, 1.0, 0x1p62));
}

bool IsForwardRnn(const Node& node) { return node.forward == nullptr; }

using N = const Node&;
// clang-format off
constexpr auto kRnnTraits = std::to_array<OpTrait>({
  {kNewTrait, "bidirectional", "both directions", true, [](N n) { return IsForwardRnn(n) && RnnSizes(n).directions > 1; }},
  {kNewTrait, "layers", "several layers", true, [](N n) { return n.Has("w_deeper"); }},
  {kNewTrait, "projection", "projection", true, [](N n) { return n.Has("w_projection"); }},
  {kNewTrait, "packed_sequences", "packed sequences", true, [](N n) { return n.op->Get("packed", false); }},
  {kNewTrait, "short_sequences", "sequences of different lengths", true, [](N n) {
     return n.Has("lengths") && std::ranges::min(RnnSizes(n).lengths) < RnnSizes(n).steps; }},
  {kNewTrait, "padding_fill", "padding fill", true, [](N n) { return n.Has("padding_fill"); }},
  {kNewTrait, "rnn_dropout", "dropout between layers", true, [](N n) { return n.Has("dropout"); }},
  {kNewTrait, "rnn_training", "training", false, [](N n) { return n.op->Get("training", false); }},
  {kNewTrait, "rnn_bias", "gate bias", false, [](N n) { return n.op->HasOneOf("input_bias|hidden_bias"); }},
  {kNewTrait, "one_bias", "one gate bias of two", true, [](N n) { return n.Has("input_bias") != n.Has("hidden_bias"); }},
  {kNewTrait, "initial_state", "initial state", false, [](N n) { return n.op->HasOneOf("hx|cx"); }},
  {kNewTrait, "final_state", "final state", false, [](N n) { return n.op->HasOneOf("hy|cy|dhy|dcy"); }},
  {kNewTrait, "weight_gradients", "weight gradients", true, [](N n) {
     return n.op->HasOneOf("dw_input|dw_hidden|dw_deeper|dw_projection|dinput_bias|dhidden_bias"); }},
});

std::vector<OpSpec> RnnSpecs() {
  using enum AttributeSpec::Kind;
  std::vector<AttributeSpec> forward = {
    Required(Legacy("mode", kChoice, {"lstm", "gru", "relu", "tanh"})), Legacy("lengths", kIntegers),
    Needing(Legacy("packed", kFlag), {"lengths"}), Needing(Legacy("padding_fill", kReal), {"lengths"}),
    Legacy("training", kFlag), Needing(Legacy("dropout", kReal), {"w_deeper"}), Legacy("hy", kResult), Legacy("cy", kResult)};
  std::vector<AttributeSpec> backward = {Legacy("dhy", kTensor), Legacy("dcy", kTensor)};
  for (const std::string name : kRnnOperands) {
    if (name != "w_input" && name != "w_hidden") forward.push_back(Legacy(name, kTensor));
    backward.push_back(Legacy("d" + name, kResult));
  }
  return {{"rnn", Family::kRnn, 3, 1, forward, CheckRnn, InferRnnShapes, RnnTerms},
          {"rnn_backward", Family::kRnn, 2, 1, backward, CheckRnnBackward, InferRnnGradients, RnnTerms, {}, 1}};
}
// clang-format on

}  // namespace

RnnSizes::RnnSizes(const Node& rnn)
    : cell(FromName<RnnCell>(rnn.op->Get<std::string>("mode", ""))
               .value_or(RnnCell::kLstm)),
      gates(GatesOf(cell)),
      packed(rnn.op->Get("packed", false)),
      lengths(rnn.op->Get("lengths", Dims())),
      steps(packed && !lengths.empty() ? lengths[0] : rnn.in[0]->dim[0]),
      batch(packed ? std::ssize(lengths) : rnn.in[0]->dim[1]),
      inputs(rnn.in[0]->dim[2]),
      hidden(rnn.Has("w_projection") ? rnn.Attached("w_projection")->dim[2]
                                     : rnn.in[2]->dim[2]),
      outputs(rnn.in[2]->dim[2]),
      directions(rnn.in[1]->dim[0]),
      layers(std::max<int64_t>(rnn.in[2]->dim[0] / directions, 1)) {}

Dims RnnSizes::SequenceShape(int64_t width) const {
  if (!packed) return {steps, batch, width};
  return {std::reduce(lengths.begin(), lengths.end()), 1, width};
}

int64_t RnnSizes::WorkOfOneRow() const {
  // A cell's activations cost as much as this many multiplications.
  constexpr int64_t kCellCost = 256;
  return ElementCount({pseudo_layers(), gates, hidden,
                       std::max(inputs, InputsOf(1)) + outputs + kCellCost});
}

void RnnSizes::SetCell(RnnCell kind) {
  cell = kind;
  gates = GatesOf(kind);
}

const Tensor* RnnOperand(const Node& rnn, const std::string& name) {
  if (name == "w_input") return rnn.in[1];
  return name == "w_hidden" ? rnn.in[2] : rnn.Attached(name);
}

Dims RnnOperandShape(const RnnSizes& sizes, const std::string& name) {
  const int64_t all = sizes.pseudo_layers();
  const int64_t rows = ElementCount({sizes.gates, sizes.hidden});
  if (name == "w_input") return {sizes.directions, rows, sizes.inputs};
  if (name == "w_hidden") return {all, rows, sizes.outputs};
  if (name == "w_deeper")
    return {all - sizes.directions, rows,
            ElementCount({sizes.directions, sizes.outputs})};
  if (name == "w_projection") return {all, sizes.outputs, sizes.hidden};
  if (name == "hx") return {all, sizes.batch, sizes.outputs};
  if (name == "cx") return {all, sizes.batch, sizes.hidden};
  return {all, rows, 1};
}

template <>
FamilySpec DescribeFamily<Family::kRnn>() {
  return {.ops = RnnSpecs(),
          .traits = {kRnnTraits.begin(), kRnnTraits.end()},
          .common_traits = {"op:rnn", "mode:tanh"},
          .simplifications = RnnSimplifications(),
          .precedence = 20,
          .usual_rank = 3,
          .has_fixed_rank = true,
          .is_legacy = true,
          .may_leave_unwritten =
              [](N node) {
                const Node& rnn = IsForwardRnn(node) ? node : *node.forward;
                return rnn.Has("lengths") && !RnnSizes(rnn).packed;
              },
          .hides_dropout_mask = [](N node) { return node.Has("dropout"); },
          .fit_operands = FitRnnOperands,
          .drop_attribute = DropRnnAttribute};
}

}  // namespace tensorsift
