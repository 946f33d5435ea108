#include "fuzz/generate/attention_edits.h"

#include <algorithm>

#include "engine/graph/attention.h"
#include "engine/graph/layout.h"
#include "fuzz/generate/edits.h"

namespace tensorsift {

namespace {

void FitLengths(Tensor& lengths, int64_t batches, int64_t full) {
  std::vector<double> values = lengths.values;
  Resize(lengths, {batches, 1, 1, 1});
  if (!values.empty()) values.resize(batches, static_cast<double>(full));
  for (double& value : values)
    value = std::min(value, static_cast<double>(full));
  lengths.values = std::move(values);
}

void FitStretched(Tensor& tensor, Dims whole) {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    if (tensor.dim[axis] == 1) whole[axis] = 1;
  }
  Resize(tensor, whole);
}

}  // namespace

void FitAttentionOperands(Graph& graph, const Node& node) {
  if (std::ranges::any_of(node.Operands(), [](const Tensor* tensor) {
        return tensor->rank() != 4 || tensor->stride.size() != 4 ||
               std::ranges::min(tensor->dim) < 1;
      }))
    return;
  const auto edit = [&](const Tensor* tensor) -> Tensor& {
    return graph.tensors[tensor - graph.tensors.data()];
  };
  const Dims scores = ScoresShape(node);
  const bool backward = IsBackward(*node.op);
  if (scores[3] < 1) return;
  for (int i = kO; i < std::ssize(node.in); ++i) {
    const Dims rows = {scores[0], scores[1], scores[2],
                       i == kStats ? 1 : node.in[kV]->dim[3]};
    Resize(edit(node.in[i]), backward && i <= kStats ? rows : Dims{1, 1, 1, 1});
  }
  for (const auto& [name, tensor] : node.attached) {
    if (name.ends_with("_lengths")) {
      FitLengths(edit(tensor), scores[0], scores[name == "q_lengths" ? 2 : 3]);
    } else if (name.ends_with("_table")) {
      const int64_t page = node.in[name == "k_table" ? kK : kV]->dim[2];
      Resize(edit(tensor), {scores[0], 1, (scores[3] - 1) / page + 1, 1});
      edit(tensor).values.clear();
    } else if (name == "bias" || name == "dropout_mask") {
      FitStretched(edit(tensor), scores);
    } else {
      FitStretched(edit(tensor), {1, name == "sink" ? scores[1] : 1, 1, 1});
    }
  }
  for (const auto& [tensor, offsets] : node.ragged) {
    Resize(edit(offsets), {scores[0] + 1, 1, 1, 1});
    edit(offsets).values.clear();
  }
}

void MakeUnragged(Graph& graph, Op& op) {
  for (Tensor& tensor : graph.tensors) {
    if (tensor.ragged_offset.empty()) continue;
    tensor.ragged_offset.clear();
    if (tensor.dim[3] == 1) tensor.stride = PackedStrides(tensor.dim);
  }
  op.attributes.erase("total_queries");
  op.attributes.erase("total_keys");
}

void MakeUnpaged(Graph& graph, Op& op) {
  if (!op.attributes.contains("k_table") && !op.attributes.contains("v_table"))
    return;
  const Topology topology(graph);
  if (topology.violation()) return;
  const Node& node = *std::ranges::find(topology.nodes(), &op, &Node::op);
  const Dims scores = ScoresShape(node);
  for (AttentionOperand operand : {kK, kV}) {
    Tensor& cache = *FindTensor(graph, op.in[operand]);
    Resize(cache, {scores[0], cache.dim[1], scores[3], cache.dim[3]});
  }
  for (const char* name : {"k_table", "v_table", "max_keys"})
    op.attributes.erase(name);
}

bool HoldsLengths(const Graph& graph, const Tensor& tensor) {
  return std::ranges::any_of(graph.ops, [&](const Op& op) {
    return op.attributes.contains("q_lengths") &&
           (op.Get<std::string>("q_lengths", "") == tensor.name ||
            op.Get<std::string>("kv_lengths", "") == tensor.name);
  });
}

}  // namespace tensorsift
