// The softmax family: the softmax of x [N, C, ...] over its channels or over
// each whole sample, its logarithm, and their gradients.

#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

MaybeViolation CheckSoftmax(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 2, kMaxRank));
  TS_ENFORCE(CheckShapeIs(node, *node.in.back(), node.in[0]->dim));
  return CheckFloats(node);
}

std::vector<Dims> InferSoftmaxShape(const Node& node) {
  return {node.in[0]->dim};
}

bool HasAlgorithm(const Node& node, const char* algorithm) {
  return node.op->Get<std::string>("algorithm", "") == algorithm;
}

using N = const Node&;
// clang-format off
constexpr auto kSoftmaxTraits = std::to_array<OpTrait>({
  {kNewTrait, "log_softmax", "logarithm of the softmax", true, [](N n) { return HasAlgorithm(n, "log"); }},
  {kNewTrait, "depth_of_one", "depth of 1", false, [](N n) { return n.in[0]->rank() == 5 && n.in[0]->dim[2] == 1; }},
  {kNewTrait, "fast_softmax", "fast softmax", true, [](N n) { return HasAlgorithm(n, "fast"); }},
});

std::vector<OpSpec> SoftmaxSpecs() {
  using enum AttributeSpec::Kind;
  const std::vector<AttributeSpec> attributes = {
    Legacy("mode", kChoice, {"channel", "instance"}), Legacy("algorithm", kChoice, {"accurate", "fast", "log"})};
  return {{"softmax", Family::kSoftmax, 1, 1, attributes, CheckSoftmax, InferSoftmaxShape, FixedTerms<16>},
          {"softmax_backward", Family::kSoftmax, 2, 1, attributes, CheckSoftmax, InferSoftmaxShape, FixedTerms<16>}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kSoftmax>() {
  return {.ops = SoftmaxSpecs(),
          .traits = {kSoftmaxTraits.begin(), kSoftmaxTraits.end()},
          .common_traits = {"op:softmax", "mode:channel"},
          .precedence = 23,
          .usual_rank = 4,
          .is_legacy = true};
}

}  // namespace tensorsift
