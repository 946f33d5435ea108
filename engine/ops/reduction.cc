// The reduction family. A reduction combines the elements along every axis on
// which its output has size 1.

#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/validator.h"

namespace tensorsift {
namespace {

MaybeViolation CheckReduction(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 1, kMaxRank));
  return CheckAccumulator(node);
}

std::vector<Dims> InferReductionShape(const Node& node) {
  return {WithOnesOf(node.out[0]->dim, node.in[0]->dim)};
}

int64_t ReductionTerms(const Node& node) {
  return ElementCount(node.in[0]->dim) / ElementCount(node.out[0]->dim);
}

// clang-format off
std::vector<OpSpec> ReductionSpecs() {
  return {{"reduction", Family::kReduction, 1, 1,
    {Required(Choice("mode", {"add", "mul", "min", "max", "amax", "avg", "norm1", "norm2", "mul_no_zeros"},
       {"set_mode(fe::ReductionMode_t::{mode})", "mode=cudnn.reduction_mode.{mode}", "mode", "reductionOp=REDUCE_TENSOR_{}"})),
     Optional("deterministic", AttributeSpec::Kind::kFlag, {"set_is_deterministic(true)", "", "is_deterministic", "isDeterministic"})},
    CheckReduction, InferReductionShape, ReductionTerms,
    {.attributes_class = "Reduction", .cpp = "reduction({0})", .python = "reduction({0})",
     .frontend_log = {"REDUCTION", "X Y"}, .backend_log = {"REDUCTION", "X Y"}, .infers_shape = false}}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kReduction>() {
  return {.ops = ReductionSpecs(),
          .common_traits = {"op:reduction", "mode:add"},
          .simplifications = {[](Graph& /*graph*/, Op& op) {
            op.attributes["mode"] = "add";
          }},
          .role = FusionRole::kReduction,
          .precedence = 2,
          .layouts = {"row_major", "channels_last"},
          .has_generic_fusions = true};
}

}  // namespace tensorsift
