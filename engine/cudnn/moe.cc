#include "engine/cudnn/lowering.h"

namespace tensorsift {

void LowerMoe(const Node& node, Lowering& lowering) {
  const std::vector<FeTensor> in = lowering.Operands(node);
  const FeTensor index = lowering.Attached(node, "token_index");
  fe::graph::Moe_grouped_matmul_attributes attributes;
  attributes
      .set_mode(index != nullptr ? fe::MoeGroupedMatmulMode_t::GATHER
                                 : fe::MoeGroupedMatmulMode_t::NONE)
      .set_top_k(1);
  lowering.Define(*node.out[0], lowering.target().moe_grouped_matmul(
                                    in[0], in[1], in[2], index, nullptr,
                                    lowering.Finish(attributes, node)));
}

}  // namespace tensorsift
