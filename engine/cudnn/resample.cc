#include "engine/cudnn/lowering.h"
#include "engine/graph/conv.h"

namespace tensorsift {

void LowerResample(const Node& node, Lowering& lowering) {
  const ConvWindow window = WindowOf(node);
  const Op& op = *node.op;
  fe::graph::Resample_attributes attributes;
  attributes
      .set_resampling_mode(
          EnumNamed<fe::ResampleMode_t>(op.Get<std::string>("mode", "")))
      .set_padding_mode(EnumNamed<fe::PaddingMode_t>(
          op.Get<std::string>("padding_mode", "zero") + "_pad"))
      .set_window(op.Get("window", Dims()))
      .set_stride(window.stride)
      .set_pre_padding(window.padding)
      .set_post_padding(window.post_padding)
      .set_generate_index(node.Result("index") != nullptr);
  lowering.Define(
      node.out, lowering.target().resample(lowering.Operand(*node.in[0]),
                                           lowering.Finish(attributes, node)));
}

}  // namespace tensorsift
