// Edits of a recurrent network that keep all of its tensors in step: refitting
// them after one has changed size, and removing its optional parts.

#include <algorithm>
#include <functional>
#include <numeric>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/rnn.h"

namespace tensorsift {

namespace {

void SetPacked(Graph& graph, const Tensor& tensor, const Dims& dim,
               const AxisOrder& order = {0, 1, 2}) {
  if (tensor.dim == dim && IsPacked(tensor, order)) return;
  Tensor& edited = *FindTensor(graph, tensor.name);
  edited.values.clear();
  edited.dim = dim;
  edited.stride = PackedStrides(dim, order);
}

AxisOrder SequenceOrderOf(const Tensor& x) {
  return x.stride[0] >= x.stride[1] || x.dim[0] == 1 || x.dim[1] == 1
             ? AxisOrder{0, 1, 2}
             : AxisOrder{1, 0, 2};
}

// Changes the lengths of packed sequences so that they add up to `rows`. The
// first sequence grows, or the longest ones are cut. Sequences are dropped only
// if there are more of them than rows.
void FitPackedLengths(Dims& lengths, int64_t rows) {
  if (std::ssize(lengths) > rows) lengths.resize(rows);
  for (int64_t& length : lengths) length = std::clamp<int64_t>(length, 1, rows);
  std::ranges::sort(lengths, std::greater());
  int64_t left = rows;
  for (int64_t i = std::ssize(lengths) - 1; i > 0; --i) {
    lengths[i] = std::min(lengths[i], left / (i + 1));
    left -= lengths[i];
  }
  lengths[0] = left;
}

// Returns the sizes that the op's main operands give, made consistent with each
// other and with the optional tensors that it has.
RnnSizes ConsistentSizesOf(const Node& rnn) {
  RnnSizes sizes(rnn);
  sizes.directions = std::min<int64_t>(sizes.directions, 2);
  sizes.layers = rnn.Has("w_deeper") ? std::max<int64_t>(sizes.layers, 2) : 1;
  if (rnn.Has("w_projection")) {
    sizes.hidden = std::max<int64_t>(sizes.hidden, 2);
    sizes.outputs = std::min(sizes.outputs, sizes.hidden - 1);
  }
  if (sizes.lengths.empty()) return sizes;
  if (sizes.packed) {
    const int64_t rows = rnn.in[0]->dim[0];
    if (std::ranges::max(sizes.lengths) > rows ||
        std::ranges::min(sizes.lengths) < 1 ||
        std::reduce(sizes.lengths.begin(), sizes.lengths.end()) != rows)
      FitPackedLengths(sizes.lengths, rows);
    sizes.batch = std::ssize(sizes.lengths);
    return sizes;
  }
  sizes.lengths.resize(sizes.batch, sizes.steps);
  for (int64_t& length : sizes.lengths)
    length = std::clamp<int64_t>(length, 1, sizes.steps);
  return sizes;
}

// Gives the forward op's inputs these sizes. FitRnnOperands does the rest.
void SetMainOperands(Graph& graph, const Node& rnn, const RnnSizes& sizes) {
  if (rnn.Has("lengths"))
    graph.ops[rnn.index].attributes["lengths"] = sizes.lengths;
  SetPacked(graph, *rnn.in[0], sizes.SequenceShape(sizes.inputs),
            SequenceOrderOf(*rnn.in[0]));
  for (const char* name : kRnnOperands) {
    if (const Tensor* operand = RnnOperand(rnn, name))
      SetPacked(graph, *operand, RnnOperandShape(sizes, name));
  }
}

// Changes the sizes of `op`, if it is a forward op of a valid graph.
void EditSizes(Graph& graph, const Op& op, void (*edit)(RnnSizes&)) {
  if (op.name != "rnn") return;
  const Topology topology(graph);
  if (topology.violation()) return;
  const Node& rnn = *std::ranges::find(topology.nodes(), &op, &Node::op);
  RnnSizes sizes(rnn);
  edit(sizes);
  SetMainOperands(graph, rnn, sizes);
}

// Erases these attributes from the graph's ops, together with their gradients.
void EraseWithGradients(Graph& graph, const std::vector<std::string>& names) {
  for (Op& op : graph.ops) {
    for (const std::string& name : names) {
      EraseAttribute(op, name);
      EraseAttribute(op, "d" + name);
    }
  }
  Prune(graph);
}

void UseTanhCells(Graph& graph, Op& op) {
  if (op.name != "rnn") return;
  EraseWithGradients(graph, {"cx", "cy", "w_projection"});
  op.attributes["mode"] = "tanh";
}

void KeepOneDirection(Graph& graph, Op& op) {
  EditSizes(graph, op, [](RnnSizes& sizes) { sizes.directions = 1; });
}

void DropBothBiases(Graph& graph, Op& /*op*/) {
  EraseWithGradients(graph, {"input_bias", "hidden_bias"});
}

void DropWeightGradients(Graph& /*graph*/, Op& op) {
  for (const std::string name : kRnnOperands) {
    if (!name.ends_with("x")) EraseAttribute(op, "d" + name);
  }
}

// No axis of packed sequences is their batch, so resizing cannot shrink it.
void HalvePackedBatch(Graph& graph, Op& op) {
  EditSizes(graph, op, [](RnnSizes& sizes) {
    if (!sizes.packed) return;
    sizes.batch = (sizes.batch + 1) / 2;
    sizes.lengths.resize(sizes.batch);
  });
}

}  // namespace

void FitRnnOperands(Graph& graph, const Node& node) {
  const bool is_forward = node.forward == nullptr;
  const Node& rnn = is_forward ? node : *node.forward;
  if (rnn.op->name != "rnn" || CheckRanks(node, 3, 3) ||
      (rnn.Has("lengths") && RnnSizes(rnn).lengths.empty()))
    return;
  const RnnSizes sizes = ConsistentSizesOf(rnn);
  if (is_forward) SetMainOperands(graph, rnn, sizes);
  const AxisOrder order = SequenceOrderOf(*rnn.in[0]);
  const Dims y = sizes.SequenceShape(sizes.directions * sizes.outputs);
  SetPacked(graph, is_forward ? *node.out[0] : *node.in[0], y, order);
  if (!is_forward) SetPacked(graph, *node.out[0], rnn.in[0]->dim, order);
  for (const auto* named : {&node.attached, &node.results}) {
    for (const auto& [attribute, tensor] : *named) {
      std::string name = is_forward ? attribute : attribute.substr(1);
      // A final state has the shape of the initial one.
      if (name.ends_with("y")) name.back() = 'x';
      SetPacked(graph, *tensor, RnnOperandShape(sizes, name));
    }
  }
}

void DropRnnAttribute(Graph& graph, Op& op, const std::string& name) {
  if (!op.attributes.contains(name)) return;
  if (name == "packed" || name == "lengths")
    EditSizes(graph, op, [](RnnSizes& sizes) { sizes.packed = false; });
  // A missing state still has a gradient, and a missing weight has none.
  if (name.starts_with("w_") || name == "input_bias" || name == "hidden_bias")
    EraseWithGradients(graph, {name});
  EraseAttribute(op, name);
}

std::vector<OpEdit> RnnSimplifications() {
  return {DropWeightGradients, UseTanhCells, KeepOneDirection, DropBothBiases,
          HalvePackedBatch};
}

}  // namespace tensorsift
