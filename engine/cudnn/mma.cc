#include "engine/graph/mma.h"

#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerMma(const Node& node, Lowering& lowering) {
  const fe::DataType_t compute = ToCudnn(MmaComputeType(node));
  fe::graph::Graph& target = lowering.target();
  const FeTensor product = target.matmul(
      lowering.Operand(*node.in[0]), lowering.Operand(*node.in[1]),
      fe::graph::Matmul_attributes().set_compute_data_type(compute));
  product->set_data_type(compute);
  lowering.Define(*node.out[0],
                  target.pointwise(product, lowering.Operand(*node.in[2]),
                                   fe::graph::Pointwise_attributes()
                                       .set_mode(fe::PointwiseMode_t::ADD)
                                       .set_compute_data_type(compute)));
}

}  // namespace tensorsift
