// Checks the constraints on attention's optional inputs and attributes.

#include <algorithm>
#include <cmath>

#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/attention.h"

namespace tensorsift {

namespace {

MaybeViolation CheckBroadcasts(const Node& node, const char* name,
                               const Dims& whole) {
  const Tensor* tensor = node.Attached(name);
  if (tensor == nullptr || tensor->dim == WithOnesOf(tensor->dim, whole))
    return std::nullopt;
  return Violates(Constraint::kBroadcast, node.Label(), " cannot broadcast ",
                  name, " '", tensor->name, "' ", ToString(tensor->dim), " to ",
                  ToString(whole));
}

MaybeViolation CheckLengths(const Node& node, AttentionOperand operand,
                            int64_t full) {
  const Tensor* lengths = LengthsOf(node, operand);
  if (lengths == nullptr) return std::nullopt;
  const std::string name = operand == kQ ? "q_lengths" : "kv_lengths";
  const bool are_cumulative = node.Has("cu_" + name);
  if (are_cumulative && node.Has(name))
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(), " has both ",
                             name, " and cu_", name);
  const int64_t batches = node.in[kQ]->dim[0];
  const int64_t most = ElementCount({batches, full});
  TS_ENFORCE(CheckShapeIs(
      node, *lengths,
      {are_cumulative ? std::min(batches, INT64_MAX - 1) + 1 : batches, 1, 1,
       1}));
  TS_ENFORCE(CheckIndices(node, *lengths, are_cumulative ? most : full));
  int64_t tokens = lengths->values.empty() ? most : 0;
  for (int64_t batch = 0; !lengths->values.empty() && batch < batches;
       ++batch) {
    const int64_t length = SequenceLength(node, operand, batch);
    if (length < 0 || length > full ||
        (are_cumulative && lengths->values[0] != 0))
      return ViolatesInvisibly(Constraint::kIndex, node.Label(), " needs '",
                               lengths->name,
                               "' to rise from 0 in steps of at most ", full);
    tokens += length;
  }
  if (are_cumulative &&
      static_cast<double>(tokens) > FormatOf(lengths->type).highest)
    return ViolatesInvisibly(Constraint::kIndex, node.Label(),
                             " has more tokens than '", lengths->name,
                             "' can count");
  const char* total_name = operand == kQ ? "total_queries" : "total_keys";
  if (const auto total = node.op->Get(total_name, tokens); total < tokens) {
    return ViolatesInvisibly(Constraint::kIndex, node.Label(), " has ",
                             total_name, " ", total, ", below the sum of '",
                             lengths->name, "'");
  }
  return std::nullopt;
}

MaybeViolation CheckPages(const Node& node, AttentionOperand operand) {
  const Tensor* table = PageTableOf(node, operand);
  if (table == nullptr) return std::nullopt;
  const Dims& pages = node.in[operand]->dim;
  TS_ENFORCE(
      CheckShapeIs(node, *table, {node.in[kQ]->dim[0], 1, table->dim[2], 1}));
  // With shorter sequence lengths every access would stay within the table, so
  // cuDNN may accept such a graph.
  if (ElementCount({table->dim[2], pages[2]}) < KeyCount(node)) {
    return ViolatesInvisibly(Constraint::kShape, node.Label(), " has ",
                             KeyCount(node), " keys, more than the pages of '",
                             table->name, "' hold");
  }
  // A table entry past a batch's length is never read, and may hold anything.
  Tensor used = *table;
  const Dims counts = used.values.empty() ? Dims() : RowsByBatch(node, *table);
  for (int64_t i = 0; i < std::ssize(used.values); ++i) {
    if (i % used.dim[2] >= counts[i / used.dim[2]]) used.values[i] = 0;
  }
  return CheckIndices(node, used, pages[0] - 1);
}

MaybeViolation CheckAttributeValues(const Node& node) {
  constexpr int64_t kMaxBound = 1 << 30;
  const Op& op = *node.op;
  for (const auto& [name, lowest] :
       {std::pair<const char*, int64_t>("left_bound",
                                        IsBackward(op) ? 1 : -kMaxBound),
        {"right_bound", 0},
        {"max_keys", 1},
        {"total_queries", 1},
        {"total_keys", 1}}) {
    if (const auto value = op.Get<int64_t>(name, lowest);
        value < lowest || value > kMaxBound)
      return ViolatesInvisibly(Constraint::kAttribute, node.Label(), " has ",
                               name, " ", value, ", outside ", lowest, " to ",
                               kMaxBound);
  }
  if (op.Get("causal", false) && node.Has("right_bound"))
    return ViolatesInvisibly(
        Constraint::kAttribute, node.Label(),
        " is causal, which is a right_bound of 0, and has another");
  if (node.Has("score_causal") &&
      (op.Get("causal", false) || op.HasOneOf("right_bound|diagonal")))
    return ViolatesInvisibly(
        Constraint::kAttribute, node.Label(),
        " has score_causal, and another right bound or diagonal");
  if (node.Has("scale") && node.Has("scale_tensor"))
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " has both a scale and a scale_tensor");
  if (op.Get("max_keys", KeyCount(node)) != KeyCount(node))
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " has a max_keys other than its ", KeyCount(node),
                             " keys");
  const double dropout = op.Get("dropout", 0.0);
  if (dropout < 0 || static_cast<float>(dropout) >= 1)
    return Violates(Constraint::kAttribute, node.Label(), " has dropout ",
                    dropout, ", which is not from 0 to below 1");
  if (node.Has("dropout") && node.Has("dropout_mask"))
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " has both a dropout and a dropout_mask");
  if (dropout == 0 && node.Has("mask_dump"))
    return ViolatesInvisibly(
        Constraint::kAttribute, node.Label(),
        " has a mask_dump, but a dropout of 0 draws no mask");
  return std::nullopt;
}

// Checks the scalar tensors that the oracle treats as constants.
MaybeViolation CheckScalars(const Node& node) {
  for (const char* name : {"scale_tensor", "soft_cap", "score_causal"}) {
    const Tensor* scalar = node.Attached(name);
    if (scalar == nullptr) continue;
    TS_ENFORCE(CheckShapeIs(node, *scalar, {1, 1, 1, 1}));
    const bool masks = scalar == node.Attached("score_causal");
    const auto is_wrong = [&](double value) {
      return masks ? value != -HUGE_VAL
                   : !std::isfinite(value) ||
                         (value == 0 && scalar == node.Attached("soft_cap"));
    };
    if (!FormatOf(scalar->type).has_infinity ||
        std::ranges::any_of(scalar->values, is_wrong))
      return ViolatesInvisibly(
          Constraint::kValues, node.Label(), " needs ", name, " '",
          scalar->name, "' to be a float of 16 bits or more, and ",
          masks ? "minus infinity" : "finite, and a soft cap other than 0");
  }
  return std::nullopt;
}

MaybeViolation CheckBlockMask(const Node& node) {
  const Tensor* mask = node.Attached("block_mask");
  if (mask == nullptr) return std::nullopt;
  if (mask->type != DataType::kU8 || mask->dim != BlockMaskShape(node))
    return ViolatesInvisibly(Constraint::kShape, node.Label(), " needs '",
                             mask->name, "' to be u8 and ",
                             ToString(BlockMaskShape(node)));
  return std::nullopt;
}

}  // namespace

MaybeViolation CheckAttentionOptions(const Node& node) {
  TS_ENFORCE(CheckAttributeValues(node));
  const Dims scores = ScoresShape(node);
  for (const char* name :
       {"bias", "dropout_mask", "score_factor", "score_term"})
    TS_ENFORCE(CheckBroadcasts(node, name, scores));
  TS_ENFORCE(CheckBroadcasts(node, "sink", {1, scores[1], 1, 1}));
  for (const char* name :
       {"dropout_scale", "dropout_scale_inv", "seed", "offset"}) {
    TS_ENFORCE(CheckBroadcasts(node, name, {1, 1, 1, 1}));
  }
  TS_ENFORCE(CheckScalars(node));
  TS_ENFORCE(CheckBlockMask(node));
  TS_ENFORCE(CheckLengths(node, kQ, scores[2]));
  TS_ENFORCE(CheckLengths(node, kK, scores[3]));
  TS_ENFORCE(CheckPages(node, kK));
  return CheckPages(node, kV);
}

}  // namespace tensorsift
