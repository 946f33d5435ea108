// Varies a graph's sizes in ways that do not need a new compilation.

#include <algorithm>
#include <numeric>

#include "engine/graph/edits.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/traits.h"
#include "engine/ops/attention.h"
#include "engine/ops/mma_instruction.h"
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

  // Makes each of its edits with a chance of one half, and redraws the lengths.
  void Vary() {
    Op& op = graph_.ops.front();
    const bool is_paged = op.HasOneOf("k_table|v_table");
    if (rng_.Chance(0.5))
      SetAxis({kQ}, 2, DrawSimilarLength(node_.in[kQ]->dim[2]));
    if (rng_.Chance(0.5) && !is_paged)
      SetAxis({kK, kV}, 2, DrawSimilarLength(KeyCount(node_)));
    if (rng_.Chance(0.5) && !is_paged)
      SetAxis({kQ, kK, kV}, 0, rng_.Between(1, 4));
    if (rng_.Chance(0.5)) {
      const int64_t groups = rng_.Between(1, 3);
      SetAxis({kK, kV}, 1, groups);
      SetAxis({kQ}, 1, groups * rng_.Pick({1, 1, 2, 3, 4}));
    }
    if (rng_.Chance(0.5)) ChangeLayout();
    if (rng_.Chance(0.5) && node_.Has("scale"))
      op.attributes["scale"] = rng_.Pick({0x1p-12, 0.0625, 0.125, 0.25});
    for (const auto& [name, operand] :
         {std::pair("total_queries", kQ), {"total_keys", kK}}) {
      const Dims& dim = node_.in[operand]->dim;
      if (node_.Has(name)) op.attributes[name] = dim[0] * dim[2];
    }
    // The old lengths may add up to more than a new token total, so shapes are
    // inferred again once the lengths are redrawn.
    InferShapes(graph_);
    ChangeLengths();
    InferShapes(graph_);
  }

 private:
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

  Tensor& Edit(const Tensor* tensor) {
    return graph_.tensors[tensor - graph_.tensors.data()];
  }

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

// Varies a case of one attention op, and returns whether some stride changed.
// cuDNN compiles the types, the head sizes, the options and whether the
// sequences fill their tiles into the kernel, so those stay. The batch, heads,
// lengths, strides and scale are kernel arguments, so those change.
bool VaryAttention(Rng& rng, const Graph& parent, Case& child) {
  child.data.seed = DrawDataSeed(rng);
  const Topology topology(child.graph);
  AttentionEditor(rng, child.graph, topology.nodes().front()).Vary();
  return !std::ranges::equal(child.graph.tensors, parent.tensors, {},
                             &Tensor::stride, &Tensor::stride);
}

// Resizes a random axis of a main operand, unless it is the innermost one. That
// axis sets the width of a kernel's loads, so changing it would need another
// kernel.
void ResizeOuterAxis(Rng& rng, Graph& graph) {
  const int index = DrawMainOperand(rng, graph);
  const Tensor& operand = graph.tensors[index];
  const int axis = rng.Below(operand.dim.size());
  if (operand.stride[axis] == 1) return;
  ChangeSize(graph, index, axis,
             rng.Chance(0.6) ? DrawTileEdge(rng) : Sketch(rng, false).Size(300),
             rng.Pick({ResizeScope::kSameAxis, ResizeScope::kSameAxis,
                       ResizeScope::kNone}));
}

// Resizes one or two outer axes. Returns whether that gave a graph of other
// sizes that is fit to fuzz.
bool VaryOuterAxes(Rng& rng, const Graph& parent, Case& child) {
  ResizeOuterAxis(rng, child.graph);
  if (!IsFitToFuzz(child.graph)) return false;
  Graph again = child.graph;
  ResizeOuterAxis(rng, again);
  if (IsFitToFuzz(again)) child.graph = std::move(again);
  return !std::ranges::equal(child.graph.tensors, parent.tensors, {},
                             &Tensor::dim, &Tensor::dim);
}

}  // namespace

std::optional<Case> AtOtherSizes(Rng& rng, const Case& parent) {
  constexpr int kAttempts = 20;
  const bool is_attention = FamiliesOf(parent.graph) == "attention";
  if (!IsFitToFuzz(parent.graph) || LibraryOf(parent) == Library::kMlir ||
      (is_attention && parent.graph.ops.size() > 1))
    return std::nullopt;
  const auto vary = is_attention ? VaryAttention : VaryOuterAxes;
  const Topology original(parent.graph);
  const bool may_hang = MayNeverFinish(original);
  const std::vector<std::string> traits =
      is_attention ? std::vector<std::string>() : NotableTraitsOf(original);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Case child{
        .graph = parent.graph, .data = parent.data, .library = parent.library};
    if (!vary(rng, parent.graph, child) || !IsFitToFuzz(child.graph)) continue;
    const Topology varied(child.graph);
    if (MayNeverFinish(varied) == may_hang &&
        (is_attention || NotableTraitsOf(varied) == traits))
      return child;
  }
  return std::nullopt;
}

}  // namespace tensorsift::generate
