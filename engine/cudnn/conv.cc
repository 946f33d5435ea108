#include "engine/graph/conv.h"

#include "engine/cudnn/lowering.h"

namespace tensorsift {

namespace {

template <typename Attributes>
Attributes ConvAttributes(const Node& node, const Lowering& lowering) {
  const ConvWindow window = WindowOf(node);
  Attributes attributes;
  attributes.set_pre_padding(window.padding)
      .set_post_padding(window.post_padding)
      .set_stride(window.stride)
      .set_dilation(window.dilation);
  if (node.op->Get("flip", false))
    attributes.set_convolution_mode(fe::ConvolutionMode_t::CONVOLUTION);
  return lowering.Finish(attributes, node);
}

}  // namespace

void LowerConv(const Node& node, Lowering& lowering) {
  const std::vector<FeTensor> in = lowering.Operands(node);
  fe::graph::Graph& target = lowering.target();
  FeTensor result;
  if (node.op->name == "conv_fprop") {
    result = target.conv_fprop(
        in[0], in[1],
        ConvAttributes<fe::graph::Conv_fprop_attributes>(node, lowering));
  } else if (node.op->name == "conv_dgrad") {
    result = target.conv_dgrad(
        in[0], in[1],
        ConvAttributes<fe::graph::Conv_dgrad_attributes>(node, lowering));
  } else {
    result = target.conv_wgrad(
        in[0], in[1],
        ConvAttributes<fe::graph::Conv_wgrad_attributes>(node, lowering));
  }
  lowering.Define(*node.out[0], result);
}

}  // namespace tensorsift
