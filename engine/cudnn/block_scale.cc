#include "engine/cudnn/lowering.h"

namespace tensorsift {

void LowerBlockScale(const Node& node, Lowering& lowering) {
  const Op& op = *node.op;
  const std::vector<FeTensor> in = lowering.Operands(node);
  if (op.name == "block_scale_quantize") {
    fe::graph::Block_scale_quantize_attributes attributes;
    attributes.set_block_size(
        static_cast<int32_t>(op.Get<int64_t>("block_size", 0)));
    if (const auto* axis = op.Find<int64_t>("axis")) attributes.set_axis(*axis);
    lowering.Define(node.out, lowering.target().block_scale_quantize(
                                  in[0], lowering.Finish(attributes, node)));
    return;
  }
  const Dims block = op.Get("block_size", Dims());
  fe::graph::Block_scale_dequantize_attributes attributes;
  attributes.set_block_size(std::vector<int32_t>(block.begin(), block.end()));
  lowering.Define(*node.out[0],
                  lowering.target().block_scale_dequantize(
                      in[0], in[1], lowering.Finish(attributes, node)));
}

}  // namespace tensorsift
