// The gradient family: the backward passes of pooling and of activations, as
// the legacy calls have them. Each takes dy and the result y of its forward op,
// and gives the gradient of that op's input.

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {

namespace {

MaybeViolation CheckFollows(const Node& node,
                            const std::vector<std::string>& forward_ops,
                            const char* description) {
  if (std::ranges::count(forward_ops, node.forward->op->name) == 0)
    return Violates(Constraint::kDanglingName, node.Label(), " needs '",
                    node.in[1]->name, "' to be the result of ", description);
  TS_ENFORCE(CheckShapeIs(node, *node.in[0], node.in[1]->dim));
  return CheckFloats(node);
}

MaybeViolation CheckActivationBackward(const Node& node) {
  return CheckFollows(
      node, {"relu_fwd", "sigmoid_fwd", "tanh_fwd", "elu_fwd", "swish_fwd"},
      "a ReLU, a sigmoid, a tanh, an ELU or a swish");
}

MaybeViolation CheckResampleBackward(const Node& node) {
  return CheckFollows(node, {"resample"}, "a resample");
}

std::vector<Dims> InferForwardInputShape(const Node& node) {
  return {node.forward->in[0]->dim};
}

// Gives dy the shape of y.
void FitGradientOperands(Graph& graph, const Node& node) {
  Resize(*FindTensor(graph, node.in[0]->name), node.in[1]->dim);
}

// An element of dx is in several windows, and each is searched for its maximum.
int64_t ResampleBackwardTerms(const Node& node) {
  const int64_t taps = node.forward->spec->terms(*node.forward);
  return ElementCount({taps, taps});
}

// clang-format off
std::vector<OpSpec> GradientSpecs() {
  return {{"activation_backward", Family::kGradient, 2, 1, {}, CheckActivationBackward, InferForwardInputShape, FixedTerms<1>, {}, 1},
          {"resample_backward", Family::kGradient, 2, 1, {}, CheckResampleBackward, InferForwardInputShape, ResampleBackwardTerms, {}, 1}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kGradient>() {
  return {.ops = GradientSpecs(),
          .precedence = 24,
          .usual_rank = 4,
          .is_legacy = true,
          .fit_operands = FitGradientOperands};
}

}  // namespace tensorsift
