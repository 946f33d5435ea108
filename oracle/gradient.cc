// The oracle for the backward passes of activations and of pooling: their
// settings, and the data that they are given.

#include "oracle/gradient_steps.h"
#include "oracle/host_processor.h"

namespace tensorsift::oracle {

namespace {

// Integers would tie for a window's maximum, and saturate an activation.
void ShapeGradientInputs(const Node& node, const InputDraft& draft) {
  if (draft.data.pattern != Pattern::kSpecial)
    draft.DrawAs(node.forward->in[0], Draws::Kind::kUniform);
}

}  // namespace

ActivationGradientStep ActivationGradientOf(const Op& forward,
                                            const GradientArrays& arrays) {
  using enum ActivationGradientStep::Kind;
  if (forward.name == "relu_fwd")
    return {arrays, kRelu, forward.Get<double>("upper_clip", HUGE_VAL)};
  if (forward.name == "elu_fwd")
    return {arrays, kElu, forward.Get("alpha", 1.0)};
  if (forward.name == "swish_fwd")
    return {arrays, kSwish, forward.Get("beta", 1.0)};
  return {arrays, forward.name == "tanh_fwd" ? kTanh : kSigmoid};
}

PoolingGradientStep PoolingGradientOf(const Node& forward,
                                      const GradientArrays& arrays) {
  using enum PoolingGradientStep::Kind;
  const auto mode = forward.op->Get<std::string>("mode", "");
  PoolingGradientStep step = {arrays, kMax};
  if (mode != "maxpool")
    step.kind = mode == "avgpool_include_padding" ? kAverageWithPadding
                                                  : kAverageOfImage;
  const Dims taps = forward.op->Get("window", Dims());
  const ConvWindow window = WindowOf(forward);
  for (size_t i = 0; i < taps.size(); ++i)
    step.axes[step.axes.size() - taps.size() + i] = {
        forward.in[0]->dim[i + 2], forward.out[0]->dim[i + 2], taps[i],
        window.stride[i], window.padding[i]};
  return step;
}

template <>
FamilyOracle MakeOracle<Family::kGradient>() {
  return {.evaluate = HostProcessor::Evaluate<EvaluateGradient>,
          .shape_inputs = ShapeGradientInputs,
          .patterns = {Pattern::kSpecial}};
}

}  // namespace tensorsift::oracle
