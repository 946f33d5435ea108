// Tries every kind of legacy call on a graph, to list its plans or to say why
// it has none.

#include "engine/legacy/plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/strings/str_split.h>

#include "engine/graph/family.h"
#include "engine/graph/validator.h"
#include "engine/legacy/match.h"
#include "engine/legacy/plan_builder.h"

namespace tensorsift::legacy {

namespace {

struct CallKind {
  const char* name;      // The name in messages.
  const char* main_ops;  // The ops from which a match may start.
  void (*match)(const Node&, Match&);
};

// A graph that fits no kind gets the message of the first that was tried, so
// the kinds whose main op may also be another kind's scaling come last.
// clang-format off
constexpr auto kCallKinds = std::to_array<CallKind>({
  {"cudnnRNNForward", "rnn", MatchRnn},
  {"cudnnCTCLoss", "ctc_loss", MatchCtcLoss},
  {"cudnnSpatialTfGridGenerator", "affine_grid affine_grid_backward", MatchAffineGrid},
  {"cudnnSpatialTfSampler", "grid_sample grid_sample_backward", MatchGridSample},
  {"cudnnBatchNormalizationForwardTraining", "batchnorm", MatchBatchNorm},
  {"cudnnBatchNormalizationForwardInference", "batchnorm_inference", MatchBatchNormInference},
  {"cudnnBatchNormalizationBackward", "batchnorm_backward", MatchBatchNormBackward},
  {"cudnnConvolution", "conv_fprop conv_dgrad conv_wgrad", MatchConvolution},
  {"cudnnPoolingForward", "resample", MatchPooling},
  {"cudnnSoftmax", "softmax softmax_backward", MatchSoftmax},
  {"cudnnReduceTensor", "reduction", MatchReduction},
  {"cudnnActivationForward", "relu_fwd sigmoid_fwd tanh_fwd elu_fwd swish_fwd", MatchActivation},
  {"cudnnTransformTensor or cudnnAddTensor", "identity mul add", MatchCopy},
  {"cudnnOpTensor", "add mul min max sqrt", MatchOpTensor},
});
// clang-format on

// No call computes more ops than this.
constexpr size_t kMostOpsOfCall = 16;

// Returns why no descriptor can describe the tensor, or null if one can.
const char* WhyIndescribable(const Tensor& tensor) {
  const auto fits = [](const Dims& list) {
    return std::ranges::all_of(
        list, [](int64_t entry) { return std::in_range<int32_t>(entry); });
  };
  if (!ConstantOf(tensor.type)) return "its type";
  if (tensor.rank() < 1 || tensor.rank() > kMaxRank ||
      tensor.stride.size() != tensor.dim.size())
    return "its rank";
  if (!fits(tensor.dim) || !fits(tensor.stride))
    return "a size or a stride of over 31 bits";
  if (tensor.vector_count != 1 || tensor.reordering != Reordering::kNone ||
      !tensor.ragged_offset.empty())
    return "a layout that strides do not express";
  return nullptr;
}

// Matches every kind of call, and returns why none fits, or an empty text.
std::string MatchAll(const Topology& topology, std::vector<Plan>* plans) {
  if (topology.graph().usage != Usage())
    return R"("use" is about the frontend, which legacy calls do not use)";
  if (topology.nodes().size() > kMostOpsOfCall)
    return "no legacy call computes this many ops";
  for (const Tensor& tensor : topology.graph().tensors) {
    const char* why = topology.RoleOf(tensor) == Role::kVirtual
                          ? nullptr
                          : WhyIndescribable(tensor);
    if (why != nullptr)
      return absl::StrCat("no legacy call takes tensor '", tensor.name,
                          "', because of ", why);
  }
  std::string failure;
  bool matched = false;
  for (const CallKind& kind : kCallKinds) {
    for (const Node& node : topology.nodes()) {
      const std::vector<absl::string_view> main_ops =
          absl::StrSplit(kind.main_ops, ' ');
      if (std::ranges::count(main_ops, node.op->name) == 0) continue;
      Match match(topology, plans);
      match.Require(ConstantOf(node.op->compute).has_value(),
                    "it cannot compute in ", Name(node.op->compute));
      kind.match(node, match);
      matched = matched || match.failure().empty();
      if (failure.empty())
        failure = absl::StrCat(kind.name,
                               " cannot compute this graph: ", match.failure());
    }
  }
  if (matched) return "";
  return failure.empty() ? "no legacy call computes these ops" : failure;
}

// Whether cuDNN is given all that it needs to see a violation: it is about the
// tensors of a lone op, each of which has a descriptor of its own.
bool CanBeSeen(const Violation& violation, const Topology& topology) {
  using enum Constraint;
  using enum Family;
  constexpr std::array kRules = {kDimension, kStride, kOverlap, kBroadcast,
                                 kShape};
  constexpr std::array kFamilies = {kPointwise, kReduction, kConv, kResample,
                                    kSoftmax};
  const Node& node = topology.nodes().front();
  const auto has_own_descriptor = [&](const Tensor& tensor) {
    return tensor.rank() == node.in[0]->rank() && tensor.overwrites.empty() &&
           !tensor.by_value;
  };
  return violation.visible_to_library && topology.nodes().size() == 1 &&
         std::ranges::count(kRules, violation.rule) > 0 &&
         std::ranges::count(kFamilies, node.spec->family) > 0 &&
         std::ranges::all_of(topology.graph().tensors, has_own_descriptor) &&
         MatchAll(topology, nullptr).empty();
}

// Checks that each scaling factor has a value that is finite and not 0. cuDNN
// does not read a tensor whose factor is 0, which a graph says by leaving the
// term out.
MaybeViolation CheckFactors(const Topology& topology) {
  for (const Node& node : topology.nodes()) {
    for (const Tensor* factor : node.in) {
      if (node.op->name == "mul" && factor->by_value &&
          (factor->values.empty() || !std::isnormal(factor->values[0])))
        return ViolatesInvisibly(Constraint::kValues, "the factor '",
                                 factor->name,
                                 "' needs a value that is finite and not 0");
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::vector<Plan>> PlansOf(const Topology& topology) {
  std::vector<Plan> plans;
  if (const std::string failure = MatchAll(topology, &plans); !failure.empty())
    return absl::InvalidArgumentError(failure);
  return plans;
}

}  // namespace tensorsift::legacy

namespace tensorsift {

MaybeViolation CheckLegacyGraph(const Topology& topology,
                                MaybeViolation found) {
  if (found) {
    found->visible_to_library = legacy::CanBeSeen(*found, topology);
    return found;
  }
  if (const std::string failure = legacy::MatchAll(topology, nullptr);
      !failure.empty())
    return ViolatesInvisibly(Constraint::kApi, failure);
  return legacy::CheckFactors(topology);
}

}  // namespace tensorsift
