// Attention on one group of heads, and on some of its rows.

#include <algorithm>
#include <numeric>

#include "engine/graph/layout.h"
#include "oracle/attention_head.h"

namespace tensorsift {
namespace {

// Of one group of heads in the backward pass.
constexpr int64_t kMostScores = 1 << 21;
// A row with these statistics gives every key a weight of 0.
constexpr double kSilentStatistics = 1e4;

// The query heads that share keys or values. ALiBi's slopes depend on the count
// of heads.
int64_t GroupSize(const Node& node) {
  const int64_t heads = node.in[kQ]->dim[1];
  return node.op->Get("alibi", false)
             ? heads
             : heads / std::gcd(node.in[kK]->dim[1], node.in[kV]->dim[1]);
}

// dk and dv sum over all rows. In a long sequence only this many rows get a do
// that is not zero.
int64_t RowsWithGradient(const Node& node, const Topology& topology) {
  const int64_t rows = node.in[kQ]->dim[2];
  const bool free = std::ranges::all_of(
      std::array{node.in[kDo], node.in[kStats]}, [&](const Tensor* tensor) {
        return topology.RoleOf(*tensor) == Role::kInput &&
               tensor->values.empty() &&
               FindOverlap(*tensor).kind == Overlap::Kind::kNone;
      });
  if (!free || topology.nodes().size() > 1 || node.op->Get("alibi", false))
    return rows;
  return std::clamp<int64_t>(kMostScores / GroupSize(node) / KeyCount(node), 1,
                             rows);
}

// Whether each head and row has elements of its own in this result.
bool IsByRow(const Node& node, const Tensor& result) {
  return std::equal(result.dim.begin(), result.dim.begin() + 3,
                    node.in[kQ]->dim.begin());
}

void Narrow(const Node& node, const Box& frame, bool has_query_rows, Box& box) {
  const int64_t heads = node.in[kQ]->dim[1];
  const int64_t own = box.size[1];
  box.Follow(frame, 1);
  box.Set(1, frame.first[1] * own / heads,
          (frame.end(1) * own - 1) / heads + 1);
  if (has_query_rows && box.size[2] > 1) box.CopyAxis(2, frame, 2);
}

// Keeps the band of keys and the lengths what they were for the frame's rows.
void MoveDiagonal(const Node& node, const Box& frame, Cut& cut) {
  const int64_t queries = QueryLength(node, frame.first[0]);
  const int64_t keys = KeyLength(node, frame.first[0]);
  cut.values["q_lengths"] = {static_cast<double>(
      std::clamp<int64_t>(queries - frame.first[2], 0, frame.size[2]))};
  cut.values["kv_lengths"] = {static_cast<double>(keys)};
  const Op& op = *node.op;
  const int64_t shift =
      frame.first[2] + (op.Get<std::string>("diagonal", "") == "bottom_right"
                            ? keys - queries
                            : 0);
  cut.op.attributes.erase("diagonal");
  if (const auto* left = op.Find<int64_t>("left_bound"))
    cut.op.attributes["left_bound"] = *left - shift;
  if (op.Get("causal", false) || op.attributes.contains("right_bound"))
    cut.op.attributes["right_bound"] =
        op.Get<int64_t>("right_bound", 0) + shift;
}

}  // namespace

std::optional<Cut> CutAttention(const Wanted& wanted) {
  const Node& node = wanted.node;
  const Dims& q = node.in[kQ]->dim;
  const Tensor& result = *node.out[wanted.result];
  const bool backward = IsBackward(*node.op);
  const int64_t rows =
      backward ? RowsWithGradient(node, wanted.topology) : q[2];
  Cut cut(node);
  const bool of_keys = backward && (wanted.result == kK || wanted.result == kV);
  if (!of_keys && !IsByRow(node, result))
    return rows == q[2] ? std::optional(cut) : std::nullopt;

  const int64_t size = GroupSize(node);
  const int64_t batch = wanted.box.first[0];
  const int64_t group = wanted.box.first[1] * (q[1] / result.dim[1]) / size;
  Box frame = {{batch, group * size, 0}, {1, size, q[2]}};
  if (backward) {
    // From the first rows in the first group to the last rows in the last.
    const int64_t later = (q[0] - batch) * (q[1] / size) - group - 1;
    const int64_t first =
        (q[2] - rows) -
        (q[2] - rows) * later / std::max<int64_t>(q[0] * (q[1] / size) - 1, 1);
    frame.Set(2, first, first + rows);
  } else if (!node.op->Get("alibi", false)) {
    frame.CopyAxis(2, wanted.box, 2);
  }

  size_t next = 0;
  for (; next < node.in.size(); ++next)
    Narrow(node, frame, next != kK && next != kV, cut.operands[next]);
  for (const auto& [attribute, tensor] : node.attached)
    Narrow(node, frame, !attribute.ends_with("_table"), cut.operands[next++]);
  for (AttentionOperand operand : {kK, kV}) {
    if (TableOf(node, operand) != nullptr)
      cut.operands[operand].Set(0, 0, node.in[operand]->dim[0]);
  }
  for (size_t i = 0; i < cut.results.size(); ++i)
    Narrow(node, frame, !backward || (i != kK && i != kV), cut.results[i]);
  MoveDiagonal(node, frame, cut);
  return cut;
}

void DeriveAttentionInputsIn(const Node& node, const Draft& draft,
                             const std::vector<Cut>& cuts) {
  const std::vector<const Tensor*> operands = OperandsOf(node);
  if (!IsBackward(*node.op) ||
      std::ranges::any_of(operands, [&](const Tensor* tensor) {
        return draft.topology.RoleOf(*tensor) != Role::kInput;
      }))
    return;
  const auto positions = [&](const Cut& cut, size_t operand) {
    return cut.operands[operand].PositionsIn(
        Box::Whole(operands[operand]->dim));
  };
  std::vector<Inputs> parts;
  for (const Cut& cut : cuts) {
    const Graph graph = cut.AsGraph(node);
    const Topology topology(graph);
    Inputs& part = parts.emplace_back(graph.tensors.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::vector<double>& whole =
          draft.inputs[draft.topology.IndexOf(*operands[i])];
      for (int64_t position : positions(cut, i))
        part[i].push_back(whole[position]);
    }
    DeriveAttentionInputs(topology.nodes().front(),
                          {topology, draft.data, part});
  }
  draft.Fill(node.in[kDo], 0);
  draft.Fill(node.in[kStats], kSilentStatistics);
  for (AttentionOperand operand : {kO, kDo, kStats}) {
    std::vector<double>* whole = draft.Generated(*node.in[operand]);
    for (size_t i = 0; whole != nullptr && i < cuts.size(); ++i) {
      const double* value = parts[i][operand].data();
      for (int64_t position : positions(cuts[i], operand))
        (*whole)[position] = *value++;
    }
  }
}

}  // namespace tensorsift
