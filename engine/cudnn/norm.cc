#include "engine/cudnn/lowering.h"

namespace tensorsift {

namespace {

// Most of the frontend's set_epsilon take a reference that is not const.
// NOLINTBEGIN(*-unnecessary-value-param)
template <typename Attributes>
Attributes ForwardNormAttributes(const Node& node, FeTensor epsilon) {
  Attributes attributes;
  attributes
      .set_forward_phase(node.Result("inv_variance") != nullptr
                             ? fe::NormFwdPhase_t::TRAINING
                             : fe::NormFwdPhase_t::INFERENCE)
      .set_epsilon(epsilon);
  return attributes;
}
// NOLINTEND(*-unnecessary-value-param)

template <typename Attributes>
Attributes WithRunningStatistics(const Node& node, Lowering& lowering) {
  Attributes attributes;
  FeTensor mean = lowering.Attached(node, "running_mean");
  FeTensor variance = lowering.Attached(node, "running_variance");
  if (FeTensor momentum = lowering.Attached(node, "momentum"))
    attributes.set_previous_running_stats(mean, variance, momentum);
  return attributes;
}

void LowerSampleNorm(const Node& node, Lowering& lowering) {
  using namespace fe::graph;  // NOLINT(*-using-namespace)
  const std::vector<FeTensor> in = lowering.Operands(node);
  const std::string& name = node.op->name;
  FeTensor bias = lowering.Attached(node, "bias");
  const std::vector<const Tensor*> out = {node.out[0], node.Result("mean"),
                                          node.Result("inv_variance")};
  auto& target = lowering.target();
  if (name == "layernorm") {
    lowering.Define(
        out, target.layernorm(
                 in[0], in[1], in[2],
                 lowering.Finish(
                     ForwardNormAttributes<Layernorm_attributes>(node, in[3]),
                     node)));
  } else if (name == "instancenorm") {
    lowering.Define(
        out, target.instancenorm(
                 in[0], in[1], in[2],
                 lowering.Finish(ForwardNormAttributes<Instancenorm_attributes>(
                                     node, in[3]),
                                 node)));
  } else if (name == "adalayernorm") {
    lowering.Define(
        out, target.adalayernorm(
                 in[0], in[1], bias,
                 lowering.Finish(ForwardNormAttributes<AdaLayernorm_attributes>(
                                     node, in[2]),
                                 node)));
  } else {
    auto attributes = ForwardNormAttributes<Rmsnorm_attributes>(node, in[2]);
    if (bias != nullptr) attributes.set_bias(bias);
    lowering.Define(
        {out[0], out[2]},
        target.rmsnorm(in[0], in[1], lowering.Finish(attributes, node)));
  }
}

void LowerNormGradient(const Node& node, Lowering& lowering) {
  using namespace fe::graph;  // NOLINT(*-using-namespace)
  const std::vector<FeTensor> in = lowering.Operands(node);
  const std::string& name = node.op->name;
  auto& target = lowering.target();
  const auto saved = [&](auto attributes) {
    return lowering.Finish(
        attributes.set_saved_mean_and_inv_variance(in[3], in[4]), node);
  };
  std::array<FeTensor, 3> results;
  if (name == "layernorm_backward") {
    results = target.layernorm_backward(in[0], in[1], in[2],
                                        saved(Layernorm_backward_attributes()));
  } else if (name == "adalayernorm_backward") {
    results = target.adalayernorm_backward(
        in[0], in[1], in[2], saved(AdaLayernorm_backward_attributes()));
  } else if (name == "instancenorm_backward") {
    results = target.instancenorm_backward(
        in[0], in[1], in[2], saved(Instancenorm_backward_attributes()));
  } else if (name == "batchnorm_backward") {
    results = target.batchnorm_backward(in[0], in[1], in[2],
                                        saved(Batchnorm_backward_attributes()));
  } else {
    results = target.rmsnorm_backward(
        in[0], in[1], in[2], in[3],
        lowering.Finish(Rmsnorm_backward_attributes().has_dbias(
                            node.Result("dbias") != nullptr),
                        node));
  }
  lowering.Define(node.out, results);
}

}  // namespace

void LowerNorm(const Node& node, Lowering& lowering) {
  using namespace fe::graph;  // NOLINT(*-using-namespace)
  std::vector<FeTensor> in = lowering.Operands(node);
  const std::string& name = node.op->name;
  auto& target = lowering.target();
  if (name == "batchnorm") {
    lowering.Define(
        node.out,
        target.batchnorm(
            in[0], in[1], in[2],
            lowering.Finish(
                WithRunningStatistics<Batchnorm_attributes>(node, lowering)
                    .set_epsilon(in[3]),
                node)));
  } else if (name == "bn_finalize") {
    lowering.Define(
        node.out,
        target.bn_finalize(
            in[0], in[1], in[2], in[3], in[4], in[5],
            lowering.Finish(
                WithRunningStatistics<BN_finalize_attributes>(node, lowering),
                node)));
  } else if (name == "batchnorm_inference") {
    lowering.Define(
        *node.out[0],
        target.batchnorm_inference(
            in[0], in[1], in[2], in[3], in[4],
            lowering.Finish(Batchnorm_inference_attributes(), node)));
  } else if (name == "genstats") {
    lowering.Define(
        node.out,
        target.genstats(in[0], lowering.Finish(Genstats_attributes(), node)));
  } else if (name == "dbn_weight") {
    lowering.Define(
        node.out,
        target.dbn_weight(in[0], in[1], in[2], in[3], in[4],
                          lowering.Finish(DBN_weight_attributes(), node)));
  } else if (name.ends_with("_backward")) {
    LowerNormGradient(node, lowering);
  } else {
    LowerSampleNorm(node, lowering);
  }
}

}  // namespace tensorsift
