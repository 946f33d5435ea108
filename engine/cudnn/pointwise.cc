#include <cstdint>
#include <string>

#include <absl/strings/match.h>

#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerPointwise(const Node& node, Lowering& lowering) {
  const Op& op = *node.op;
  fe::graph::Pointwise_attributes attributes;
  attributes.set_mode(EnumNamed<fe::PointwiseMode_t>(op.name));
  const auto pass_on = [&](const std::string& name, auto setter) {
    if (const auto* value = op.Find<double>(name))
      (attributes.*setter)(static_cast<float>(*value));
  };
  using Attributes = fe::graph::Pointwise_attributes;
  pass_on("lower_clip", &Attributes::set_relu_lower_clip);
  pass_on("upper_clip", &Attributes::set_relu_upper_clip);
  pass_on("lower_clip_slope", &Attributes::set_relu_lower_clip_slope);
  pass_on("alpha", &Attributes::set_elu_alpha);
  pass_on("beta", absl::StartsWith(op.name, "swish_")
                      ? &Attributes::set_swish_beta
                      : &Attributes::set_softplus_beta);
  if (const auto* axis = op.Find<int64_t>("axis")) attributes.set_axis(*axis);

  attributes = lowering.Finish(attributes, node);
  const std::vector<FeTensor> in = lowering.Operands(node);
  fe::graph::Graph& target = lowering.target();
  if (in.size() == 1) {
    lowering.Define(*node.out[0], target.pointwise(in[0], attributes));
  } else if (in.size() == 2) {
    lowering.Define(*node.out[0], target.pointwise(in[0], in[1], attributes));
  } else {
    lowering.Define(*node.out[0],
                    target.pointwise(in[0], in[1], in[2], attributes));
  }
}

}  // namespace tensorsift
