#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerMatmul(const Node& node, Lowering& lowering) {
  fe::graph::Matmul_attributes attributes;
  attributes.set_compute_data_type(ToCudnn(node.op->compute));
  lowering.Define(*node.out[0], lowering.target().matmul(
                                    lowering.Operand(*node.in[0]),
                                    lowering.Operand(*node.in[1]), attributes));
}

}  // namespace tensorsift
