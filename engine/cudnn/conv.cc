#include "engine/graph/conv.h"

#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerConv(const Node& node, Lowering& lowering) {
  const ConvWindow window = WindowOf(node);
  fe::graph::Conv_fprop_attributes attributes;
  attributes.set_padding(window.padding)
      .set_stride(window.stride)
      .set_dilation(window.dilation)
      .set_compute_data_type(ToCudnn(node.op->compute));
  lowering.Define(*node.out[0], lowering.target().conv_fprop(
                                    lowering.Operand(*node.in[0]),
                                    lowering.Operand(*node.in[1]), attributes));
}

}  // namespace tensorsift
