#include <cstdint>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "engine/cudnn/lowering.h"

namespace tensorsift {
void LowerPointwise(const Node& node, Lowering& lowering) {
  const Op& op = *node.op;
  fe::graph::Pointwise_attributes attributes;
  // Ops are named after the frontend's modes, which it can read from JSON.
  attributes
      .set_mode(nlohmann::json(absl::AsciiStrToUpper(op.name))
                    .get<fe::PointwiseMode_t>())
      .set_compute_data_type(ToCudnn(op.compute));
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

  std::vector<FeTensor> in;
  in.reserve(node.in.size());
  for (const Tensor* tensor : node.in) in.push_back(lowering.Operand(*tensor));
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
