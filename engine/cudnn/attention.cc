#include "engine/graph/attention.h"

#include "engine/cudnn/lowering.h"

namespace tensorsift {

namespace {

template <typename Attributes>
Attributes CommonAttentionAttributes(const Node& node, Lowering& lowering) {
  const Op& op = *node.op;
  Attributes attributes;
  if (const auto* scale = op.Find<double>("scale"))
    attributes.set_attn_scale(static_cast<float>(*scale));
  if (op.Get("causal", false)) attributes.set_causal_mask(true);
  if (op.Get<std::string>("diagonal", "") == "bottom_right")
    attributes.set_diagonal_alignment(fe::DiagonalAlignment_t::BOTTOM_RIGHT);
  if (const auto* left = op.Find<int64_t>("left_bound"))
    attributes.set_diagonal_band_left_bound(static_cast<int>(*left));
  if (const auto* right = op.Find<int64_t>("right_bound"))
    attributes.set_diagonal_band_right_bound(static_cast<int>(*right));
  if (FeTensor bias = lowering.Attached(node, "bias"))
    attributes.set_bias(bias);
  if (FeTensor sink = lowering.Attached(node, "sink"))
    attributes.set_sink_token(sink);
  if (FeTensor lengths = lowering.Attached(node, "q_lengths"))
    attributes.set_padding_mask(true).set_seq_len_q(lengths).set_seq_len_kv(
        lowering.Attached(node, "kv_lengths"));
  if (const auto* dropout = op.Find<double>("dropout"))
    attributes.set_dropout(static_cast<float>(*dropout),
                           lowering.Attached(node, "seed"),
                           lowering.Attached(node, "offset"));
  return attributes;
}

fe::graph::SDPA_attributes ForwardAttributes(const Node& node,
                                             Lowering& lowering) {
  const Op& op = *node.op;
  auto attributes =
      CommonAttentionAttributes<fe::graph::SDPA_attributes>(node, lowering);
  attributes.set_generate_stats(node.Result("stats") != nullptr)
      .set_alibi_mask(op.Get("alibi", false));
  if (FeTensor mask = lowering.Attached(node, "dropout_mask"))
    attributes.set_dropout(mask, lowering.Attached(node, "dropout_scale"));
  if (FeTensor dump = lowering.Declare(node.Result("mask_dump")))
    attributes.set_rng_dump(dump);
  if (FeTensor max = lowering.Declare(node.Result("max")))
    attributes.set_logit_max(max);
  if (FeTensor sum = lowering.Declare(node.Result("sum_exp")))
    attributes.set_score_sum_exp(sum);
  if (FeTensor table = lowering.Attached(node, "k_table"))
    attributes.set_paged_attention_k_table(table);
  if (FeTensor table = lowering.Attached(node, "v_table"))
    attributes.set_paged_attention_v_table(table);
  if (const auto* keys = op.Find<int64_t>("max_keys"))
    attributes.set_paged_attention_max_seq_len_kv(static_cast<int>(*keys));
  if (const auto* form = op.Find<std::string>("implementation"))
    attributes.set_implementation(
        EnumNamed<fe::AttentionImplementation_t>(*form));
  return lowering.Finish(attributes, node);
}

fe::graph::SDPA_backward_attributes BackwardAttributes(const Node& node,
                                                       Lowering& lowering) {
  const Op& op = *node.op;
  auto attributes =
      CommonAttentionAttributes<fe::graph::SDPA_backward_attributes>(node,
                                                                     lowering);
  attributes.set_alibi_mask(op.Get("alibi", false))
      .set_deterministic_algorithm(op.Get("deterministic", false));
  if (FeTensor mask = lowering.Attached(node, "dropout_mask"))
    attributes.set_dropout(mask, lowering.Attached(node, "dropout_scale"),
                           lowering.Attached(node, "dropout_scale_inv"));
  if (FeTensor dump = lowering.Declare(node.Result("mask_dump")))
    attributes.set_rng_dump(dump);
  if (FeTensor dbias = lowering.Declare(node.Result("dbias")))
    attributes.set_dbias(dbias);
  if (FeTensor dsink = lowering.Declare(node.Result("dsink")))
    attributes.set_dsink_token(dsink);
  if (const auto* total = op.Find<int64_t>("total_queries"))
    attributes.set_max_total_seq_len_q(*total);
  if (const auto* total = op.Find<int64_t>("total_keys"))
    attributes.set_max_total_seq_len_kv(*total);
  return lowering.Finish(attributes, node);
}

}  // namespace

void LowerAttention(const Node& node, Lowering& lowering) {
  const std::vector<FeTensor> in = lowering.Operands(node);
  fe::graph::Graph& target = lowering.target();
  const std::string& name = node.op->name;
  if (name == "sdpa") {
    const auto [o, stats] =
        target.sdpa(in[0], in[1], in[2], ForwardAttributes(node, lowering));
    lowering.Define({node.out[0], node.Result("stats")}, std::array{o, stats});
  } else if (name == "sdpa_fp8") {
    lowering.Define(
        {node.out[0], node.Result("stats"), node.out[1], node.out[2]},
        target.sdpa_fp8(in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7],
                        in[8], ForwardAttributes(node, lowering)));
  } else if (name == "sdpa_backward") {
    lowering.Define(
        node.out, target.sdpa_backward(in[0], in[1], in[2], in[3], in[4], in[5],
                                       BackwardAttributes(node, lowering)));
  } else {
    auto attributes =
        CommonAttentionAttributes<fe::graph::SDPA_fp8_backward_attributes>(
            node, lowering);
    attributes.set_deterministic_algorithm(
        node.op->Get("deterministic", false));
    lowering.Define(node.out, target.sdpa_fp8_backward(
                                  in[0], in[1], in[2], in[3], in[4], in[5],
                                  in[6], in[7], in[8], in[9], in[10], in[11],
                                  in[12], in[13], in[14], in[15], in[16],
                                  in[17], lowering.Finish(attributes, node)));
  }
}

}  // namespace tensorsift
