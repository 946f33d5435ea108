#include <cstddef>

#include "engine/cudnn/lowering.h"

namespace tensorsift {
namespace {

template <typename Attributes>
Attributes AttentionAttributes(const Node& node, Lowering& lowering) {
  Attributes attributes;
  attributes.set_compute_data_type(ToCudnn(node.op->compute));
  if (const auto* scale = node.op->Find<double>("scale"))
    attributes.set_attn_scale(static_cast<float>(*scale));
  if (node.op->Get("causal", false)) attributes.set_causal_mask(true);
  if (const Tensor* bias = node.Attached("bias"))
    attributes.set_bias(lowering.Operand(*bias));
  return attributes;
}

}  // namespace

void LowerAttention(const Node& node, Lowering& lowering) {
  const auto in = [&](size_t i) { return lowering.Operand(*node.in[i]); };
  if (node.op->name == "sdpa") {
    auto attributes =
        AttentionAttributes<fe::graph::SDPA_attributes>(node, lowering);
    attributes.set_generate_stats(false);
    lowering.Define(*node.out[0],
                    lowering.target().sdpa(in(0), in(1), in(2), attributes)[0]);
    return;
  }
  const auto gradients = lowering.target().sdpa_backward(
      in(0), in(1), in(2), in(3), in(4), in(5),
      AttentionAttributes<fe::graph::SDPA_backward_attributes>(node, lowering));
  for (size_t i = 0; i < node.out.size(); ++i)
    lowering.Define(*node.out[i], gradients[i]);
}

}  // namespace tensorsift
