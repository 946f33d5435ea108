// The traits of attention ops.

#include <algorithm>

#include "engine/graph/layout_traits.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/attention.h"

namespace tensorsift {
namespace {

// Whether some row of the tensor may start at an address that is not a multiple
// of 16 bytes.
bool HasUnalignedRows(const Tensor* tensor) {
  if (tensor->alignment < kDefaultAlignment) return true;
  const int64_t elements = kDefaultAlignment / ElementBytes(tensor->type);
  for (int axis = IsRagged(*tensor) ? 1 : 0; axis + 1 < tensor->rank();
       ++axis) {
    if (tensor->dim.back() > 1 && tensor->stride[axis] % elements != 0)
      return true;
  }
  return false;
}

bool BroadcastsOverScores(const Node& node, const char* name) {
  const Tensor* tensor = node.Attached(name);
  return tensor != nullptr && (tensor->dim[2] < node.in[kQ]->dim[2] ||
                               tensor->dim[3] < KeyCount(node));
}

bool HasEmptyBatch(const Node& node, AttentionOperand operand) {
  const Tensor* lengths = LengthsOf(node, operand);
  if (lengths == nullptr || lengths->values.empty()) return false;
  for (int64_t batch = 0; batch < node.in[kQ]->dim[0]; ++batch) {
    if (SequenceLength(node, operand, batch) == 0) return true;
  }
  return false;
}

bool HasStridedLists(const Node& node) {
  std::vector<const Tensor*> lists = {node.Result("dsink")};
  for (const char* name : {"q_lengths", "kv_lengths", "cu_q_lengths",
                           "cu_kv_lengths", "sink", "k_table", "v_table"})
    lists.push_back(node.Attached(name));
  for (const auto& [tensor, offsets] : node.ragged) lists.push_back(offsets);
  return HasStridedList(lists);
}

// Returns the op's softmax scale. Returns 1 if it has none, or if its scale
// tensor has no explicit value.
double GivenScale(const Node& node) {
  const Tensor* tensor = node.Attached("scale_tensor");
  return tensor == nullptr || tensor->values.empty()
             ? node.op->Get("scale", 1.0)
             : tensor->values.front();
}

using N = const Node&;
// clang-format off
constexpr auto kAttentionTraits = std::to_array<OpTrait>({
  {16, "negative_scale", "negative scale", true, [](N n) { return GivenScale(n) < 0; }},
  {17, "zero_scale", "zero scale", true, [](N n) { return GivenScale(n) == 0; }},
  {18, "causal", "causal", true, [](N n) { return n.op->Get("causal", false); }},
  {19, "bias", "bias", true, [](N n) { return n.Has("bias"); }},
  {20, "broadcast_bias", "broadcast bias", true, [](N n) { return BroadcastsOverScores(n, "bias"); }},
  {21, "gqa", "grouped heads", true, [](N n) { return n.in[kQ]->dim[1] > std::min(n.in[kK]->dim[1], n.in[kV]->dim[1]); }},
  {22, "unaligned_rows", "unaligned rows", false, [](N n) {
     return std::ranges::any_of(n.in, HasUnalignedRows) || std::any_of(n.out.begin(), n.out.begin() + n.spec->outputs, HasUnalignedRows); }},
  {23, "decode", "one query", false, [](N n) { return n.in[kQ]->dim[2] == 1; }},
  {24, "s_q_not_128n", "queries off a multiple of 128", false, [](N n) { return n.in[kQ]->dim[2] % 128 != 0; }},
  {25, "s_kv_not_128n", "keys off a multiple of 128", false, [](N n) { return KeyCount(n) % 128 != 0; }},
  {26, "s_kv_1", "one key", false, [](N n) { return KeyCount(n) == 1; }},
  {27, "s_q_above_s_kv", "more queries than keys", false, [](N n) { return n.in[kQ]->dim[2] > KeyCount(n); }},
  {28, "d_qk_not_d_v", "head sizes differ", false, [](N n) { return n.in[kQ]->dim[3] != n.in[kV]->dim[3]; }},
  {29, "d_above_128", "heads over 128", false, [](N n) { return std::max(n.in[kQ]->dim[3], n.in[kV]->dim[3]) > 128; }},
  {30, "h_k_not_h_v", "key and value heads differ", true, [](N n) { return n.in[kK]->dim[1] != n.in[kV]->dim[1]; }},
  {31, "bottom_right", "bottom-right diagonal", true, [](N n) { return n.op->Get<std::string>("diagonal", "") == "bottom_right"; }},
  {32, "left_bound", "left bound", true, [](N n) { return n.Has("left_bound"); }},
  {33, "right_bound", "right bound", true, [](N n) { return n.Has("right_bound"); }},
  {34, "alibi", "alibi", true, [](N n) { return n.op->Get("alibi", false); }},
  {35, "padding_mask", "lengths", true, [](N n) { return LengthsOf(n, kQ) != nullptr; }},
  {36, "zero_seq_len_q", "a batch without queries", true, [](N n) { return HasEmptyBatch(n, kQ); }},
  {37, "zero_seq_len_kv", "a batch without keys", true, [](N n) { return HasEmptyBatch(n, kK); }},
  {38, "fully_masked_rows", "rows without keys", false, HasRowsWithoutKeys},
  {39, "ragged", "ragged", true, [](N n) { return !n.ragged.empty(); }},
  {40, "max_total_seq_len", "token totals", true, [](N n) { return n.Has("total_queries") || n.Has("total_keys"); }},
  {41, "paged", "paged", true, [](N n) { return n.Has("k_table") || n.Has("v_table"); }},
  {41, "unequal_pages", "page sizes differ", false, [](N n) { return n.Has("k_table") && n.Has("v_table") && n.in[kK]->dim[2] != n.in[kV]->dim[2]; }},
  {42, "sink", "sink", true, [](N n) { return n.Has("sink"); }},
  {43, "dsink", "sink gradient", true, [](N n) { return n.Has("dsink"); }},
  {44, "dbias", "bias gradient", true, [](N n) { return n.Has("dbias"); }},
  {45, "stats", "statistics", true, [](N n) { return n.Has("stats"); }},
  {46, "stats_not_f32", "softmax statistics not in f32", false, [](N n) { return SoftmaxStatsOf(n) != nullptr && SoftmaxStatsOf(n)->type != DataType::kF32; }},
  {47, "stats_not_row_major", "softmax statistics not row-major", false, [](N n) {
     return SoftmaxStatsOf(n) != nullptr && SoftmaxStatsOf(n)->ragged_offset.empty() && !Follows(*SoftmaxStatsOf(n), RowMajor(4)); }},
  {48, "max_or_sum_exp", "max or sum of scores", true, [](N n) { return n.Has("max") || n.Has("sum_exp"); }},
  {49, "dropout", "dropout", true, [](N n) { return n.Has("dropout"); }},
  {50, "dropout_mask", "dropout mask", true, [](N n) { return n.Has("dropout_mask"); }},
  {51, "broadcast_dropout_mask", "broadcast dropout mask", true, [](N n) { return BroadcastsOverScores(n, "dropout_mask"); }},
  {52, "composite", "composite form", true, [](N n) { return n.op->Get<std::string>("implementation", "") == "composite"; }},
  {80, "strided_list", "strided list", false, HasStridedLists},
  {kNewTrait, "scale_tensor", "scale as a tensor", true, [](N n) { return n.Has("scale_tensor"); }},
  {kNewTrait, "score_mod", "score modifier", true, [](N n) { return HasScoreModifier(*n.op); }},
  {kNewTrait, "soft_cap", "soft cap", true, [](N n) { return n.Has("soft_cap"); }},
  {kNewTrait, "score_factor", "score factor", true, [](N n) { return n.Has("score_factor"); }},
  {kNewTrait, "score_causal", "causal modifier", true, [](N n) { return n.Has("score_causal"); }},
  {kNewTrait, "cu_seq_len", "cumulative lengths", true, [](N n) { return n.op->HasOneOf("cu_q_lengths|cu_kv_lengths"); }},
  {kNewTrait, "stats_log2", "statistics in base 2", true, [](N n) { return n.op->Get("stats_log2", false); }},
  {kNewTrait, "block_mask", "block mask", true, [](N n) { return n.Has("block_mask"); }},
  {kNewTrait, "unfuse_fma", "unfused FMA", true, [](N n) { return n.op->Get("unfuse_fma", false); }},
  {kNewTrait, "ragged_table", "ragged page table", true, [](N n) {
     return std::ranges::any_of(n.ragged, [&](const Node::Ragged& r) { return IsPageTable(n, *r.tensor); }); }},
  {kNewTrait, "ragged_multiplier", "ragged multiplier", true, [](N n) {
     return std::ranges::any_of(n.ragged, [](const Node::Ragged& r) { return r.tensor->ragged_multiplier != 1; }); }},
  {kNewTrait, "head_major", "ragged and head-major", true, [](N n) {
     return std::ranges::any_of(n.ragged, [](const Node::Ragged& r) { return IsHeadMajor(*r.tensor); }); }},
  {kNewTrait, "stats_padded", "padded statistics of ragged queries", false, [](N n) {
     return SoftmaxStatsOf(n) != nullptr && SoftmaxStatsOf(n)->ragged_offset.empty() && !n.in[kQ]->ragged_offset.empty(); }},
  {kNewTrait, "stats_gaps", "softmax statistics with gaps", false, [](N n) {
     return SoftmaxStatsOf(n) != nullptr && !IsRagged(*SoftmaxStatsOf(n)) && SpanElements(*SoftmaxStatsOf(n)) > ElementCount(SoftmaxStatsOf(n)->dim); }},
  {kNewTrait, "s_q_above_128", "queries over 128", false, [](N n) { return n.in[kQ]->dim[2] > 128; }},
  {kNewTrait, "d_qk_above_192", "query heads over 192", false, [](N n) { return n.in[kQ]->dim[3] > 192; }},
  {kNewTrait, "virtual_result", "virtual result of attention", false, [](N n) { return !std::ranges::all_of(n.out, &Tensor::output); }},
});
// clang-format on

}  // namespace

std::vector<OpTrait> AttentionTraits() {
  return {kAttentionTraits.begin(), kAttentionTraits.end()};
}

// Statistics are normally f32 whatever q is, so only statistics of another type
// count as mixed.
bool MixesAttentionTypes(const Node& node) {
  if (IsMxFp8Attention(*node.op)) return false;
  const auto differs = [&](const Tensor* tensor) {
    return tensor->type != node.in[kQ]->type;
  };
  return std::ranges::any_of(MainMatricesOf(node), differs) ||
         (IsBackward(*node.op) && node.in[kStats]->type != DataType::kF32);
}

}  // namespace tensorsift
