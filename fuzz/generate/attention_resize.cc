// Random edits to the batch, heads, lengths, strides and scale of an attention
// op.

#include "fuzz/generate/attention_resize.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/graph/edits.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/traits.h"
#include "engine/ops/attention.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {
namespace {

constexpr int64_t kTile = 128;

// Edits the tensors and attributes of a valid attention node in place. No
// tensor is added or removed, so the node's pointers stay valid.
class AttentionEditor {
 public:
  AttentionEditor(Rng& rng, Graph& graph, const Node& node)
      : rng_(rng), graph_(graph), node_(node) {}

  void ChangeRows() {
    SetAxis({kQ}, 2, DrawSimilarLength(node_.in[kQ]->dim[2]));
  }

  void ChangeKeys() {
    if (!IsPaged()) SetAxis({kK, kV}, 2, DrawSimilarLength(KeyCount(node_)));
  }

  void ChangeBatch() {
    if (!IsPaged()) SetAxis({kQ, kK, kV}, 0, rng_.Between(1, 4));
  }

  void ChangeHeads() {
    const int64_t groups = rng_.Between(1, 3);
    SetAxis({kK, kV}, 1, groups);
    SetAxis({kQ}, 1, groups * rng_.Pick({1, 1, 2, 3, 4}));
  }

  void ChangeLengths() {
    const Sketch sizes(rng_, /*documented=*/false);
    for (AttentionOperand operand : {kQ, kK}) {
      const Tensor* lengths = LengthsOf(node_, operand);
      if (lengths == nullptr) return;
      std::vector<double> values(node_.in[kQ]->dim[0]);
      for (double& value : values)
        value = static_cast<double>(DrawSequenceLength(
            sizes, ScoresShape(node_)[operand == kQ ? 2 : 3]));
      if (values.size() > 1 && rng_.Chance(0.15)) rng_.Among(values) = 0;
      if (lengths->dim[0] > std::ssize(values)) {
        values.insert(values.begin(), 0);
        std::partial_sum(values.begin(), values.end(), values.begin());
      }
      Edit(lengths).values = values;
    }
  }

  // Changes the layout of one matrix or of the statistics. Padding is added in
  // whole vectors.
  void ChangeLayout() {
    std::vector<const Tensor*> matrices = TensorsOf(node_);
    std::erase_if(matrices, [&](const Tensor* tensor) {
      const bool is_statistic = tensor->type == DataType::kF32 &&
                                tensor->dim[3] == 1 && tensor->dim[2] > 1;
      return IsRagged(*tensor) ||
             (!is_statistic &&
              (tensor->type != node_.in[kQ]->type || tensor->dim[3] % 8 != 0));
    });
    if (matrices.empty()) return;
    Tensor& tensor = Edit(rng_.Among(matrices));
    Dims padded = tensor.dim;
    if (rng_.Chance(0.6))
      padded[rng_.Between(1, tensor.dim[3] == 1 ? 2 : 3)] += 16;
    tensor.stride = PackedStrides(
        padded, rng_.Pick<AxisOrder>({RowMajor(4), RowMajor(4),
                                      RowsBeforeHeads(4), RowsFirst(4)}));
  }

  void ChangeScale() {
    Op& op = graph_.ops.front();
    if (op.attributes.contains("scale"))
      op.attributes["scale"] = rng_.Pick({0x1p-12, 0.0625, 0.125, 0.25});
  }

 private:
  Tensor& Edit(const Tensor* tensor) {
    return graph_.tensors[tensor - graph_.tensors.data()];
  }
  bool IsPaged() const { return node_.op->HasOneOf("k_table|v_table"); }

  // Draws a length that is 1 if `length` is, and that fills whole tiles exactly
  // when `length` does.
  int64_t DrawSimilarLength(int64_t length) {
    if (length == 1) return 1;
    if (length % kTile == 0) return kTile * rng_.Between(1, 3);
    const int64_t drawn = rng_.Pick(
        {rng_.LogBetween(2, 300), rng_.Between(2, 300), DrawTileEdge(rng_)});
    return drawn % kTile == 0 ? drawn - 1 : drawn;
  }

  void SetAxis(std::initializer_list<AttentionOperand> operands, int axis,
               int64_t size) {
    for (AttentionOperand operand : operands) {
      Dims dim = node_.in[operand]->dim;
      dim[axis] = size;
      Resize(Edit(node_.in[operand]), dim);
    }
  }

  Rng& rng_;
  Graph& graph_;
  const Node& node_;
};

void UpdateTokenTotals(Graph& graph) {
  Op& op = graph.ops.front();
  for (const auto& [name, operand] :
       {std::pair("total_queries", kQ), {"total_keys", kK}}) {
    const Dims& dim = FindTensor(graph, op.in[operand])->dim;
    if (op.attributes.contains(name)) op.attributes[name] = dim[0] * dim[2];
  }
}

}  // namespace

std::optional<Case> AttentionAtOtherSizes(Rng& rng, const Case& parent) {
  constexpr int kAttempts = 20;
  constexpr std::array kEdits = {
      &AttentionEditor::ChangeRows,   &AttentionEditor::ChangeKeys,
      &AttentionEditor::ChangeBatch,  &AttentionEditor::ChangeHeads,
      &AttentionEditor::ChangeLayout, &AttentionEditor::ChangeScale};
  if (parent.graph.ops.size() > 1) return std::nullopt;
  const bool may_hang = MayNeverFinish(Topology(parent.graph));
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Case child{.graph = parent.graph,
               .data = {DrawDataSeed(rng), parent.data.pattern},
               .library = parent.library};
    const Topology topology(child.graph);
    AttentionEditor editor(rng, child.graph, topology.nodes().front());
    for (const auto edit : kEdits) {
      if (rng.Chance(0.5)) (editor.*edit)();
    }
    UpdateTokenTotals(child.graph);
    // The old lengths may add up to more than a new token total, so shapes are
    // inferred again once the lengths are redrawn.
    InferShapes(child.graph);
    editor.ChangeLengths();
    InferShapes(child.graph);
    const bool differs =
        !std::ranges::equal(child.graph.tensors, parent.graph.tensors, {},
                            &Tensor::stride, &Tensor::stride);
    if (differs && IsFitToFuzz(child.graph) &&
        MayNeverFinish(topology) == may_hang)
      return child;
  }
  return std::nullopt;
}

}  // namespace tensorsift::generate
