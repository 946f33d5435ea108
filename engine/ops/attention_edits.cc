// Edits of an attention op that keep its many tensors consistent: refitting
// them after a resize, and the reducer's simplifications.

#include <algorithm>
#include <numeric>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/attention.h"

namespace tensorsift {

namespace {

// A softmax scale that gives a graph no trait. The reducer puts it in place of
// a negative or zero scale, or of a scale tensor.
constexpr double kOrdinaryScale = 0.125;

void FitLengths(Tensor& lengths, bool are_cumulative, int64_t batches,
                int64_t full) {
  std::vector<double> values = lengths.values;
  Resize(lengths, {batches + (are_cumulative ? 1 : 0), 1, 1, 1});
  if (values.empty()) return;
  if (are_cumulative)
    std::adjacent_difference(values.begin(), values.end(), values.begin());
  values.resize(lengths.dim[0], static_cast<double>(full));
  for (double& value : values)
    value = std::min(value, static_cast<double>(full));
  if (are_cumulative)
    std::partial_sum(values.begin(), values.end(), values.begin());
  lengths.values = std::move(values);
}

// Resizes a reordered tensor of scales to `shape`, padded to whole 128x4 tiles.
// `axis`, along which the blocks run, gets stride 1.
void FitScales(Tensor& scales, Dims shape, int axis) {
  for (int padded : {2, 3}) {
    const int64_t tile = padded == axis ? 4 : 128;
    shape[padded] = (shape[padded] + tile - 1) / tile * tile;
  }
  if (shape == scales.dim) return;
  scales.values.clear();
  scales.stride =
      PackedStrides(shape, axis == 3 ? RowMajor(4) : ColumnMajor(4));
  scales.dim = shape;
}

void FitBroadcast(Tensor& tensor, const Dims& whole) {
  Resize(tensor, WithOnesOf(tensor.dim, whole));
}

void MakeUnragged(Graph& graph, Op& op) {
  for (Tensor& tensor : graph.tensors) {
    if (tensor.ragged_offset.empty()) continue;
    tensor.ragged_offset.clear();
    tensor.ragged_multiplier = 1;
    if (tensor.dim[3] == 1) tensor.stride = PackedStrides(tensor.dim);
  }
  op.attributes.erase("total_queries");
  op.attributes.erase("total_keys");
}

// Converts head-major ragged tensors to the simplest ragged layout, in which
// each row holds all heads. Their old offsets no longer apply, and are cleared.
void MakeTokenMajor(Graph& graph, Op& /*op*/) {
  for (Tensor& tensor : graph.tensors) {
    if (!IsRagged(tensor) || !IsHeadMajor(tensor)) continue;
    tensor.stride = PackedStrides(tensor.dim, {0, 2, 1, 3});
    FindTensor(graph, tensor.ragged_offset)->values.clear();
  }
}

void DropMultipliers(Graph& graph, Op& /*op*/) {
  for (Tensor& tensor : graph.tensors) {
    if (std::exchange(tensor.ragged_multiplier, 1) != 1)
      FindTensor(graph, tensor.ragged_offset)->values.clear();
  }
}

// Replaces cumulative sequence lengths with one length for each batch.
void MakeLengthsPlain(Graph& graph, Op& op) {
  for (const std::string name : {"q_lengths", "kv_lengths"}) {
    auto sums = op.attributes.extract("cu_" + name);
    if (sums.empty()) continue;
    Tensor& lengths = *FindTensor(graph, std::get<std::string>(sums.mapped()));
    std::vector<double> values = lengths.values;
    Resize(lengths, {lengths.dim[0] - 1, 1, 1, 1});
    for (size_t i = 1; i < values.size(); ++i)
      lengths.values.push_back(values[i] - values[i - 1]);
    op.attributes[name] = lengths.name;
  }
}

void MakeUnpaged(Graph& graph, Op& op) {
  if (!op.HasOneOf("k_table|v_table")) return;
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

// Removes every option but the scale in one step. Most options do not matter to
// a failure, and trying each separately costs a compilation.
void DropOptions(Graph& graph, Op& op) {
  MakeUnpaged(graph, op);
  MakeUnragged(graph, op);
  if (op.attributes.contains("scale_tensor"))
    op.attributes["scale"] = kOrdinaryScale;
  std::erase_if(op.attributes, [](const auto& attribute) {
    return attribute.first != "scale";
  });
}

void ExpandAttentionBroadcasts(Graph& graph, Op& op) {
  for (const char* name : {"bias", "dropout_mask"}) {
    if (!op.attributes.contains(name)) continue;
    Tensor& tensor = *FindTensor(graph, op.Get<std::string>(name, ""));
    Resize(tensor,
           {tensor.dim[0], tensor.dim[1], FindTensor(graph, op.in[kQ])->dim[2],
            FindTensor(graph, op.in[kK])->dim[2]});
  }
}

// This edit and the next remove grouped-query attention, by giving q, k and v
// the same number of heads.
void ShrinkHeadGroups(Graph& graph, Op& op) {
  EqualizeAxisOne(graph, {op.in[kQ], op.in[kK], op.in[kV]}, kK);
}
void UngroupHeads(Graph& graph, Op& op) {
  EqualizeAxisOne(graph, {op.in[kQ], op.in[kK], op.in[kV]}, kQ);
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
  if (scores[3] < 1) return;
  for (int i = kO; i < std::ssize(node.in); ++i) {
    if (node.in[i]->reordering == Reordering::kNone) {
      Resize(edit(node.in[i]), ShapeOfInput(node, i));
    } else {
      FitScales(edit(node.in[i]), ShapeOfInput(node, i),
                node.in[i]->stride[3] == 1 ? 3 : 2);
    }
  }
  for (const auto& [name, tensor] : node.attached) {
    if (name.ends_with("_lengths")) {
      FitLengths(edit(tensor), name.starts_with("cu_"), scores[0],
                 scores[name.ends_with("q_lengths") ? 2 : 3]);
    } else if (name == "block_mask") {
      Resize(edit(tensor), BlockMaskShape(node));
    } else if (name.ends_with("_table")) {
      const int64_t page = node.in[name == "k_table" ? kK : kV]->dim[2];
      Resize(edit(tensor), {scores[0], 1, (scores[3] - 1) / page + 1, 1});
      edit(tensor).values.clear();
    } else if (name == "bias" || name == "dropout_mask" ||
               name == "score_factor" || name == "score_term") {
      FitBroadcast(edit(tensor), scores);
    } else {
      FitBroadcast(edit(tensor), {1, name == "sink" ? scores[1] : 1, 1, 1});
    }
  }
  for (const auto& [tensor, offsets] : node.ragged) {
    // In a head-major tensor, each head holds the rows of all batches.
    if (IsHeadMajor(*tensor))
      edit(tensor).stride[1] = ElementCount(
          {scores[0], HasKeyRows(node, *tensor) ? scores[3] : scores[2],
           tensor->stride[2]});
    if (offsets == LengthsOf(node, kQ) || offsets == LengthsOf(node, kK))
      continue;
    Resize(edit(offsets), {scores[0] + 1, 1, 1, 1});
    edit(offsets).values.clear();
  }
}

std::vector<OpEdit> AttentionSimplifications() {
  return {
      DropOptions,      MakeUnragged, MakeUnpaged,    ExpandAttentionBroadcasts,
      ShrinkHeadGroups, UngroupHeads, MakeTokenMajor, DropMultipliers,
      MakeLengthsPlain};
}

// Removes an attribute for the reducer, except that a scale is never removed. A
// positive scale is kept, as it gives no trait. Any other scale, or a scale
// tensor, is replaced with an ordinary scale.
void DropAttentionAttribute(Graph& /*graph*/, Op& op, const std::string& name) {
  if (name != "scale") {
    EraseAttribute(op, name);
    if (name == "scale_tensor") op.attributes["scale"] = kOrdinaryScale;
  } else if (op.Get(name, 1.0) <= 0) {
    op.attributes[name] = kOrdinaryScale;
  }
}

}  // namespace tensorsift
