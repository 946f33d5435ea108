// The legacy calls that work on plain tensors: cudnnTransformTensor,
// cudnnAddTensor, cudnnOpTensor, cudnnReduceTensor, activations and softmax.

#include <algorithm>

#include <absl/strings/ascii.h>

#include "engine/legacy/plan_builder.h"

namespace tensorsift::legacy {

namespace {

const Constant& PropagateNan() {
  static const auto* const kConstant = new Constant{"CUDNN_PROPAGATE_NAN"};
  return *kConstant;
}

Constant UpperCaseConstant(absl::string_view prefix, absl::string_view name) {
  return {absl::StrCat(prefix, absl::AsciiStrToUpper(name))};
}

Descriptor DescribeActivation(const Op& op, PlanBuilder& plan) {
  std::string mode = op.name.substr(0, op.name.find('_'));
  if (op.attributes.contains("upper_clip")) mode = "clipped_relu";
  const Descriptor activation = plan.Describe(
      "Activation", "cudnnSetActivationDescriptor",
      {UpperCaseConstant("CUDNN_ACTIVATION_", mode), PropagateNan(),
       Real{.value = op.Get("upper_clip", op.Get("alpha", 1.0))}});
  if (mode == "swish")
    plan.SetUp("cudnnSetActivationDescriptorSwishBeta",
               {activation, Real{.value = op.Get("beta", 1.0)}});
  return activation;
}

}  // namespace

void MatchCopy(const Node& node, Match& match) {
  const auto source = std::ranges::find_if(node.in, [&](const Tensor* in) {
    return match.topology().RoleOf(*in) == Role::kInput && !in->by_value &&
           !match.topology().IsOverwritten(*in);
  });
  match.Require(source != node.in.end(), "it needs an input to copy");
  if (source == node.in.end()) return;
  const Tensor* x = *source;
  const bool is_identity = node.op->name == "identity";
  if (is_identity) match.Take(node);
  const Blend y = match.TakeBlend(is_identity ? *node.out[0] : *x);
  if (!match.Finish(ComputeTypeFor(*y.tensor))) return;
  for (const std::string function :
       {"cudnnTransformTensor", "cudnnAddTensor"}) {
    // Only cudnnAddTensor broadcasts, which an identity does not.
    if (function == "cudnnAddTensor" ? is_identity
                                     : !is_identity && x->dim != y.tensor->dim)
      continue;
    PlanBuilder plan(match, function);
    // The factors are doubles if either tensor is.
    const Tensor& widest = x->type == DataType::kF64 ? *x : *y.tensor;
    plan.Launch(function,
                {Handle(), plan.Pointer(y.alpha, widest), plan.Describe(x),
                 plan.Data(x), plan.Pointer(y.beta, widest),
                 plan.Describe(y.tensor), plan.Data(y.tensor)});
    plan.Offer();
  }
}

void MatchOpTensor(const Node& node, Match& match) {
  match.Take(node);
  const ScaledInput a = match.TakeScaledInput(*node.in[0]);
  // A square root ignores its second operand, which must still be valid.
  const ScaledInput b =
      node.in.size() == 1 ? a : match.TakeScaledInput(*node.in[1]);
  const Blend c = match.TakeBlend(*node.out[0]);
  if (!c.AddsEarlierContents()) match.AllowInPlace(*c.tensor, *a.tensor);
  match.Require(c.alpha.scalar == nullptr,
                "it scales its operands, and not its result");
  for (const Tensor* scalar : {a.factor.scalar, b.factor.scalar})
    match.Require(scalar == nullptr || scalar->type == DataType::kF32 ||
                      c.tensor->type == DataType::kF64,
                  "a factor may be f64 only for an f64 tensor");
  if (!match.Finish(node.op->compute)) return;
  PlanBuilder plan(match, "cudnnOpTensor",
                   {.regroups_terms = c.AddsEarlierContents()});
  const Descriptor op = plan.Describe(
      "OpTensor", "cudnnSetOpTensorDescriptor",
      {UpperCaseConstant("CUDNN_OP_TENSOR_", node.op->name),
       ConstantOf(node.op->compute).value_or(Constant()), PropagateNan()});
  plan.Launch(
      "cudnnOpTensor",
      {Handle(), op, plan.Pointer(a.factor, *c.tensor), plan.Describe(a.tensor),
       plan.Data(a.tensor), plan.Pointer(b.factor, *c.tensor),
       plan.Describe(b.tensor), plan.Data(b.tensor), plan.Beta(c),
       plan.Describe(c.tensor), plan.Data(c.tensor)});
  plan.Offer();
}

void MatchReduction(const Node& node, Match& match) {
  match.Take(node);
  const Blend y = match.TakeBlend(*node.out[0]);
  if (!match.Finish(node.op->compute)) return;
  PlanBuilder plan(match, "cudnnReduceTensor");
  const Descriptor reduction =
      plan.Describe("ReduceTensor", "cudnnSetReduceTensorDescriptor",
                    {UpperCaseConstant("CUDNN_REDUCE_TENSOR_",
                                       node.op->Get<std::string>("mode", "")),
                     ConstantOf(node.op->compute).value_or(Constant()),
                     PropagateNan(), Constant{"CUDNN_REDUCE_TENSOR_NO_INDICES"},
                     Constant{"CUDNN_32BIT_INDICES"}});
  const Argument x_descriptor = plan.Describe(node.in[0]);
  const Argument y_descriptor = plan.Describe(y.tensor);
  plan.SetUp("cudnnGetReductionWorkspaceSize",
             {Handle(), reduction, x_descriptor, y_descriptor,
              BytesResultOf(Space::kWorkspace)});
  plan.Launch(
      "cudnnReduceTensor",
      {Handle(), reduction, Null(), 0, AddressOf(Space::kWorkspace),
       BytesOf(Space::kWorkspace), plan.Alpha(y), x_descriptor,
       plan.Data(node.in[0]), plan.Beta(y), y_descriptor, plan.Data(y.tensor)});
  plan.Offer();
}

void MatchActivation(const Node& node, Match& match) {
  match.Take(node);
  match.Require(!node.op->HasOneOf("lower_clip|lower_clip_slope"),
                "its ReLU has no lower clip and no slope");
  const Tensor* x = node.in[0];
  const Node* backward = match.TakeReader(*node.out[0], "activation_backward");
  const Blend y = match.TakeBlend(*node.out[0]);
  const Blend dx = backward == nullptr ? y : match.TakeBlend(*backward->out[0]);
  if (backward != nullptr) {
    if (!dx.AddsEarlierContents())
      match.AllowInPlace(*dx.tensor, *backward->in[0]);
  } else if (!y.AddsEarlierContents()) {
    match.AllowInPlace(*y.tensor, *x);
  }
  if (!match.Finish(ComputeTypeFor(*y.tensor))) return;
  PlanBuilder plan(match, "cudnnActivation");
  const Descriptor activation = DescribeActivation(*node.op, plan);
  plan.Launch(
      "cudnnActivationForward",
      {Handle(), activation, plan.Alpha(y), plan.Describe(x), plan.Data(x),
       plan.Beta(y), plan.Describe(y.tensor), plan.Data(y.tensor)});
  if (backward != nullptr) {
    const Tensor* dy = backward->in[0];
    plan.Launch("cudnnActivationBackward",
                {Handle(), activation, plan.Alpha(dx), plan.Describe(y.tensor),
                 plan.Data(y.tensor), plan.Describe(dy), plan.Data(dy),
                 plan.Describe(x), plan.Data(x), plan.Beta(dx),
                 plan.Describe(dx.tensor), plan.Data(dx.tensor)});
  }
  plan.Offer();
}

void MatchSoftmax(const Node& node, Match& match) {
  match.Take(node);
  const Blend result = match.TakeBlend(*node.out[0]);
  const bool backward = node.in.size() == 2;
  if (backward && !result.AddsEarlierContents())
    match.AllowInPlace(*result.tensor, *node.in[0]);
  if (!match.Finish(ComputeTypeFor(*result.tensor))) return;
  const char* function =
      backward ? "cudnnSoftmaxBackward" : "cudnnSoftmaxForward";
  PlanBuilder plan(match, function);
  std::vector<Argument> arguments = {
      Handle(),
      UpperCaseConstant("CUDNN_SOFTMAX_",
                        node.op->Get<std::string>("algorithm", "accurate")),
      UpperCaseConstant("CUDNN_SOFTMAX_MODE_",
                        node.op->Get<std::string>("mode", "channel")),
      plan.Alpha(result)};
  // The backward call takes y before dy, which is the reverse of the op.
  const std::vector<const Tensor*> inputs(node.in.rbegin(), node.in.rend());
  for (const Tensor* input : inputs)
    arguments.insert(arguments.end(), {plan.Describe(input), plan.Data(input)});
  arguments.insert(arguments.end(),
                   {plan.Beta(result), plan.Describe(result.tensor),
                    plan.Data(result.tensor)});
  plan.Launch(function, arguments);
  plan.Offer();
}

}  // namespace tensorsift::legacy
