// The legacy calls of batch norm: training, inference and the backward pass,
// and the Ex forms that fuse an addition and a ReLU.

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/legacy/plan_builder.h"
#include "engine/ops/norm.h"

namespace tensorsift::legacy {

namespace {

// A forward pass in training, a backward pass, or both on the same data.
struct BatchNormPasses {
  const Node* forward = nullptr;
  Blend y{};
  const Tensor* z = nullptr;  // The tensor that is added before the ReLU.
  bool has_relu = false;

  const Node* backward = nullptr;
  const Tensor* dy = nullptr;
  const Tensor* dz = nullptr;
  Blend dx{};
  Blend dscale{};
  Blend dbias{};

  const Node& first() const {
    return forward != nullptr ? *forward : *backward;
  }
};

// The arguments that all of a plan's Ex calls share.
struct BatchNormSettings {
  Constant mode;
  Constant ops;
  Argument activation;
  Argument statistics;  // The descriptor of the scale, bias and statistics.
};

// Returns each mode that suits the op, with its name in a plan.
std::vector<std::pair<const char*, Constant>> BatchNormModesOf(
    const Node& node) {
  if (node.op->Get("per_activation", false))
    return {{"per-activation", {"CUDNN_BATCHNORM_PER_ACTIVATION"}}};
  return {{"spatial", {"CUDNN_BATCHNORM_SPATIAL"}},
          {"spatial-persistent", {"CUDNN_BATCHNORM_SPATIAL_PERSISTENT"}}};
}

// Requires the tensors to have the scale's type and layout, because one
// descriptor stands for all of them.
void RequireLikeScale(const Tensor& scale,
                      const std::vector<const Tensor*>& tensors, Match& match) {
  for (const Tensor* tensor : tensors) {
    match.Require(tensor == nullptr || (tensor->type == scale.type &&
                                        tensor->stride == scale.stride),
                  "its bias, statistics and their gradients need the type and "
                  "the strides of '",
                  scale.name, "'");
  }
}

void TakeBatchNormBackward(const Node& node, BatchNormPasses& passes,
                           Match& match) {
  match.Take(node);
  const NormParts parts = NormPartsOf(node);
  passes.backward = &node;
  if (passes.dy == nullptr) passes.dy = parts.dy;
  passes.dx = match.TakeBlend(*node.out[0]);
  passes.dscale = match.TakeBlend(*node.out[1]);
  passes.dbias = match.TakeBlend(*node.out[2]);
  match.Require(passes.dscale.alpha == passes.dbias.alpha &&
                    passes.dscale.beta == passes.dbias.beta,
                "the gradients of the scale and the bias share their factors");
  RequireLikeScale(*parts.scale,
                   {parts.mean, parts.inv_variance, passes.dscale.tensor,
                    passes.dbias.tensor},
                   match);
}

// Takes the backward pass that follows a forward pass, if there is one.
// `before_relu` is the input of the forward pass's ReLU.
void TakeFollowingBackward(const Tensor* before_relu, BatchNormPasses& passes,
                           Match& match) {
  const Node& forward = *passes.forward;
  const Node* backward =
      match.TakeReader(*forward.out[1], "batchnorm_backward");
  if (backward == nullptr) return;
  const NormParts parts = NormPartsOf(*backward);
  match.Require(parts.x == forward.in[0] && parts.scale == forward.in[1] &&
                    parts.mean == forward.out[1] &&
                    parts.inv_variance == forward.out[2] &&
                    backward->op->Get("per_activation", false) ==
                        forward.op->Get("per_activation", false),
                "both passes need the same x, scale, statistics and mode");
  if (passes.has_relu) {
    const Node* mask = match.TakeFusedReader(*before_relu, "relu_bwd");
    match.Require(mask != nullptr && mask->op->attributes.empty() &&
                      mask->in[1] == before_relu && mask->out[0] == parts.dy,
                  "its backward pass starts with the relu_bwd of its ReLU");
    if (mask == nullptr) return;
    passes.dy = mask->in[0];
    if (passes.z != nullptr) {
      passes.dz = parts.dy;
    } else {
      match.Require(!parts.dy->output,
                    "it stores the result of relu_bwd only after an addition");
      match.ExplainRead(*parts.dy);
    }
  }
  TakeBatchNormBackward(*backward, passes, match);
}

void WriteBatchNormForward(const BatchNormPasses& passes,
                           const BatchNormSettings& settings, bool ex,
                           PlanBuilder& plan) {
  const Node& node = *passes.forward;
  const NormParts parts = NormPartsOf(node);
  const Argument x = plan.Describe(parts.x);
  const Argument y = plan.Describe(passes.y.tensor);
  std::vector<Argument> arguments = {Handle(), settings.mode};
  const auto add = [&](const std::vector<Argument>& more, bool wanted = true) {
    if (wanted) arguments.insert(arguments.end(), more.begin(), more.end());
  };
  add({settings.ops}, ex);
  add({plan.Alpha(passes.y), plan.Beta(passes.y), x, plan.Data(parts.x)});
  add({plan.Describe(passes.z), plan.Data(passes.z)}, ex);
  add({y, plan.Data(passes.y.tensor), settings.statistics,
       plan.Data(parts.scale), plan.Data(parts.bias),
       plan.Number(node.Attached("momentum")),
       plan.Data(node.Result("next_mean")),
       plan.Data(node.Result("next_variance")), plan.Number(parts.epsilon),
       plan.Data(node.out[1]), plan.Data(node.out[2])});
  add({settings.activation, AddressOf(Space::kWorkspace),
       BytesOf(Space::kWorkspace), AddressOf(Space::kReserve),
       BytesOf(Space::kReserve)},
      ex);
  plan.Launch(
      absl::StrCat("cudnnBatchNormalizationForwardTraining", ex ? "Ex" : ""),
      arguments);
  if (!ex) return;
  plan.SetUp("cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize",
             {Handle(), settings.mode, settings.ops, x, plan.Describe(passes.z),
              y, settings.statistics, settings.activation,
              BytesResultOf(Space::kWorkspace)});
  plan.SetUp("cudnnGetBatchNormalizationTrainingExReserveSpaceSize",
             {Handle(), settings.mode, settings.ops, settings.activation, x,
              BytesResultOf(Space::kReserve)});
}

void WriteBatchNormBackward(const BatchNormPasses& passes,
                            const BatchNormSettings& settings, bool ex,
                            PlanBuilder& plan) {
  const NormParts parts = NormPartsOf(*passes.backward);
  // Only the backward pass of a ReLU needs y and the bias.
  const Tensor* y = passes.has_relu ? passes.y.tensor : nullptr;
  const Tensor* bias = passes.has_relu ? passes.forward->in[2] : nullptr;
  const Argument x = plan.Describe(parts.x);
  const Argument dy = plan.Describe(passes.dy);
  const Argument dx = plan.Describe(passes.dx.tensor);
  std::vector<Argument> arguments = {Handle(), settings.mode};
  const auto add = [&](const std::vector<Argument>& more, bool wanted = true) {
    if (wanted) arguments.insert(arguments.end(), more.begin(), more.end());
  };
  add({settings.ops}, ex);
  add({plan.Alpha(passes.dx), plan.Beta(passes.dx), plan.Alpha(passes.dscale),
       plan.Beta(passes.dscale), x, plan.Data(parts.x)});
  add({plan.Describe(y), plan.Data(y)}, ex);
  add({dy, plan.Data(passes.dy)});
  add({plan.Describe(passes.dz), plan.Data(passes.dz)}, ex);
  add({dx, plan.Data(passes.dx.tensor), settings.statistics,
       plan.Data(parts.scale)});
  add({plan.Data(bias)}, ex);
  // The call is given the saved statistics, so its epsilon has no effect.
  // NVIDIA still asks for that of the forward pass.
  add({plan.Data(passes.dscale.tensor), plan.Data(passes.dbias.tensor),
       plan.Number(NormPartsOf(passes.first()).epsilon), plan.Data(parts.mean),
       plan.Data(parts.inv_variance)});
  add({settings.activation, AddressOf(Space::kWorkspace),
       BytesOf(Space::kWorkspace), AddressOf(Space::kReserve),
       BytesOf(Space::kReserve)},
      ex);
  plan.Launch(absl::StrCat("cudnnBatchNormalizationBackward", ex ? "Ex" : ""),
              arguments);
  if (!ex) return;
  plan.SetUp("cudnnGetBatchNormalizationBackwardExWorkspaceSize",
             {Handle(), settings.mode, settings.ops, x, plan.Describe(y), dy,
              plan.Describe(passes.dz), dx, settings.statistics,
              settings.activation, BytesResultOf(Space::kWorkspace)});
}

void OfferBatchNorm(const BatchNormPasses& passes, Match& match) {
  const NormParts parts = NormPartsOf(passes.first());
  if (!match.Finish(ComputeTypeFor(*parts.x))) return;
  const char* fused = passes.z != nullptr ? "_ADD_ACTIVATION" : "_ACTIVATION";
  for (const bool ex : {true, false}) {
    if (!ex && passes.has_relu) continue;
    for (const auto& [algorithm, mode] : BatchNormModesOf(passes.first())) {
      PlanBuilder plan(match, absl::StrCat("cudnnBatchNormalization",
                                           ex ? "Ex." : ".", algorithm));
      BatchNormSettings settings = {
          mode,
          {absl::StrCat("CUDNN_BATCHNORM_OPS_BN",
                        passes.has_relu ? fused : "")},
          Null(),
          plan.Describe(parts.scale)};
      if (passes.has_relu)
        settings.activation =
            plan.Describe("Activation", "cudnnSetActivationDescriptor",
                          {Constant{"CUDNN_ACTIVATION_RELU"},
                           Constant{"CUDNN_PROPAGATE_NAN"}, Real()});
      if (passes.forward != nullptr)
        WriteBatchNormForward(passes, settings, ex, plan);
      if (passes.backward != nullptr)
        WriteBatchNormBackward(passes, settings, ex, plan);
      plan.Offer();
    }
  }
}

}  // namespace

void MatchBatchNorm(const Node& node, Match& match) {
  match.Take(node);
  const NormParts parts = NormPartsOf(node);
  match.TakeScalar(parts.epsilon);
  match.TakeScalar(node.Attached("momentum"));
  RequireLikeScale(*parts.scale,
                   {parts.bias, node.out[1], node.out[2],
                    node.Result("next_mean"), node.Result("next_variance")},
                   match);
  for (const std::string name : {"mean", "variance"}) {
    match.Require(!node.Has("momentum") ||
                      match.AllowInPlace(*node.Result("next_" + name),
                                         *node.Attached("running_" + name)),
                  "its next_", name, " must overwrite its running_", name);
  }
  BatchNormPasses passes{.forward = &node};
  const Tensor* result = node.out[0];
  const bool has_relu = std::ranges::any_of(
      match.topology().nodes(),
      [](const Node& other) { return other.op->name == "relu_fwd"; });
  if (has_relu) {
    if (const Node* sum = match.TakeFusedReader(*result, "add")) {
      passes.z = &OtherOperand(*sum, *result);
      match.Require(passes.z->dim == result->dim,
                    "the tensor that it adds has the shape of x");
      result = sum->out[0];
    }
    const Node* relu = match.TakeFusedReader(*result, "relu_fwd");
    match.Require(relu != nullptr && relu->op->attributes.empty(),
                  "it fuses only a plain ReLU, or an addition and then one");
    if (relu == nullptr) return;
    passes.has_relu = true;
    passes.y = {relu->out[0]};
  } else {
    passes.y = match.TakeBlend(*result);
  }
  TakeFollowingBackward(result, passes, match);
  OfferBatchNorm(passes, match);
}

void MatchBatchNormBackward(const Node& node, Match& match) {
  BatchNormPasses passes;
  TakeBatchNormBackward(node, passes, match);
  OfferBatchNorm(passes, match);
}

void MatchBatchNormInference(const Node& node, Match& match) {
  match.Take(node);
  const NormParts parts = NormPartsOf(node);
  match.Require(parts.epsilon != nullptr,
                "it takes a variance, so the op needs 'epsilon'");
  match.TakeScalar(parts.epsilon);
  RequireLikeScale(*parts.scale, {parts.bias, parts.mean, parts.inv_variance},
                   match);
  const Blend y = match.TakeBlend(*node.out[0]);
  if (!match.Finish(ComputeTypeFor(*parts.x))) return;
  constexpr const char* kFunction = "cudnnBatchNormalizationForwardInference";
  for (const auto& [algorithm, mode] : BatchNormModesOf(node)) {
    PlanBuilder plan(match, absl::StrCat(kFunction, ".", algorithm));
    plan.Launch(
        kFunction,
        {Handle(), mode, plan.Alpha(y), plan.Beta(y), plan.Describe(parts.x),
         plan.Data(parts.x), plan.Describe(y.tensor), plan.Data(y.tensor),
         plan.Describe(parts.scale), plan.Data(parts.scale),
         plan.Data(parts.bias), plan.Data(parts.mean),
         plan.Data(parts.inv_variance), plan.Number(parts.epsilon)});
    plan.Offer();
  }
}

}  // namespace tensorsift::legacy
