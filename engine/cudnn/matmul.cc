#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerMatmul(const Node& node, Lowering& lowering) {
  const std::vector<FeTensor> in = lowering.Operands(node);
  lowering.Define(
      *node.out[0],
      lowering.target().matmul(
          in[0], in[1], lowering.Finish(fe::graph::Matmul_attributes(), node)));
}

}  // namespace tensorsift
