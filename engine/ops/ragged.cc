// Checks that ragged tensors' offsets keep every batch inside its buffer, and
// computes those offsets where a case omits them.

#include "engine/ops/ragged.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/attention.h"

namespace tensorsift {

namespace {

bool MayBeRagged(const Node& node, const Tensor& tensor) {
  if (IsMxFp8Attention(*node.op) || LengthsOf(node, kQ) == nullptr)
    return false;
  for (AttentionOperand operand : {kK, kV}) {
    if (&tensor == node.in[operand] && PageTableOf(node, operand) != nullptr)
      return false;
    if (&tensor == PageTableOf(node, operand)) return true;
  }
  return std::ranges::count(MainMatricesOf(node), &tensor) > 0 ||
         &tensor == SoftmaxStatsOf(node) || &tensor == node.Result("max") ||
         &tensor == node.Result("sum_exp");
}

MaybeViolation CheckOffsets(const Node& node, const Tensor& tensor,
                            const Dims& offsets) {
  const int64_t step = tensor.stride[2];
  const Dims rows_by_batch = RowsByBatch(node, tensor);
  Tensor part{.dim = {1, tensor.dim[1], 1, tensor.dim[3]},
              .stride = tensor.stride};
  const bool is_head_major = step < SpanElements(part);
  const char* total_name =
      HasKeyRows(node, tensor) ? "total_keys" : "total_queries";
  for (int64_t batch = 0; batch < tensor.dim[0]; ++batch) {
    const int64_t rows = rows_by_batch[batch];
    const int64_t room = part.dim[2] =
        std::min((offsets[batch + 1] - offsets[batch]) / step, tensor.dim[2]);
    if (offsets[batch + 1] < offsets[batch] || room < rows ||
        (room > 0 &&
         (offsets[batch] > SpanElements(tensor) - SpanElements(part) ||
          (is_head_major &&
           offsets[batch] > tensor.stride[1] - room * step)))) {
      return ViolatesInvisibly(Constraint::kIndex,
                               "the offsets of ragged tensor '", tensor.name,
                               "' leave no room in its buffer for the ", rows,
                               " rows of batch ", batch);
    }
    // The total of tokens includes the gaps between batches, so every batch
    // must end within it.
    if (const auto total = node.op->Get<int64_t>(total_name, INT64_MAX);
        rows > 0 && !IsPageTable(node, tensor) &&
        offsets[batch] / step + rows > total)
      return ViolatesInvisibly(Constraint::kIndex, node.Label(), " has ",
                               total_name, " ", total, ", and batch ", batch,
                               " of '", tensor.name, "' ends after that");
  }
  return std::nullopt;
}

}  // namespace

MaybeViolation CheckRagged(const Node& node, const Topology& topology) {
  constexpr int64_t kMaxBatches = 1 << 24;
  for (const auto& [tensor, offsets] : node.ragged) {
    if (!MayBeRagged(node, *tensor) ||
        topology.RoleOf(*tensor) == Role::kVirtual ||
        topology.nodes().size() > 1) {
      return ViolatesInvisibly(
          Constraint::kIndex, "tensor '", tensor->name,
          "' is ragged, but not a matrix of one attention op with lengths");
    }
    TS_ENFORCE(CheckShapeIs(
        node, *offsets, {std::min(tensor->dim[0], kMaxBatches) + 1, 1, 1, 1}));
    TS_ENFORCE(CheckIndices(node, *offsets, INT64_MAX));
    const Tensor row{.dim = {tensor->dim[3]}, .stride = {tensor->stride[3]}};
    if (tensor->stride[2] < SpanElements(row) ||
        ElementCount({tensor->dim[0], tensor->dim[2], tensor->stride[2]}) >=
            int64_t{1} << 60 ||
        (offsets->values.empty() &&
         tensor->stride[2] % tensor->ragged_multiplier != 0)) {
      return ViolatesInvisibly(
          Constraint::kStride, "ragged tensor '", tensor->name,
          "' must have its rows outside its columns, and a "
          "multiple of its ragged_multiplier apart");
    }
  }
  for (const auto& [tensor, offsets] : node.ragged) {
    if (static_cast<double>(RaggedOffsets(*offsets, topology).back()) >
        FormatOf(offsets->type).highest)
      return ViolatesInvisibly(
          Constraint::kIndex, "the offsets of ragged tensor '", tensor->name,
          "' are more than '", offsets->name, "' can hold");
    TS_ENFORCE(CheckOffsets(node, *tensor, BatchOffsets(*tensor, topology)));
  }
  return std::nullopt;
}

Dims RaggedOffsets(const Tensor& offsets, const Topology& topology) {
  Dims starts;
  for (double value : offsets.values)
    starts.push_back(static_cast<int64_t>(value));
  if (!starts.empty()) return starts;
  const Node& node = topology.nodes().front();
  const Tensor& first =
      *std::ranges::find(node.ragged, &offsets, &Node::Ragged::offsets)->tensor;
  starts.push_back(0);
  // A tensor of cumulative lengths may also serve as the offsets, and then it
  // counts rows.
  const bool counts_rows =
      &offsets == LengthsOf(node, kQ) || &offsets == LengthsOf(node, kK);
  for (int64_t rows : RowsByBatch(node, first))
    starts.push_back(
        starts.back() +
        rows * (counts_rows ? 1 : first.stride[2] / first.ragged_multiplier));
  return starts;
}

Dims BatchOffsets(const Tensor& tensor, const Topology& topology) {
  for (const auto& [ragged, offsets] : topology.nodes().front().ragged) {
    if (ragged != &tensor) continue;
    Dims starts = RaggedOffsets(*offsets, topology);
    for (int64_t& start : starts)
      start = ElementCount({start, tensor.ragged_multiplier});
    return starts;
  }
  return {};
}

}  // namespace tensorsift
