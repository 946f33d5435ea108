// Follows a graph's scaling factors and in-place tensors, and finds the ops and
// tensors that a call leaves unexplained.

#include "engine/legacy/match.h"

#include <algorithm>

#include "engine/graph/layout.h"

namespace tensorsift::legacy {

Match::Match(const Topology& topology, std::vector<Plan>* plans)
    : topology_(topology),
      plans_(plans),
      unexplained_reads_(topology.graph().tensors.size()) {
  for (const Node& node : topology.nodes()) {
    for (const Tensor* operand : node.Operands())
      ++unexplained_reads_[topology.IndexOf(*operand)];
  }
}

const Node* Match::TakeReader(const Tensor& tensor, absl::string_view op) {
  for (const Node& node : topology_.nodes()) {
    if (node.op->name == op && std::ranges::count(node.in, &tensor) == 1 &&
        taken_.insert(&node).second)
      return &node;
  }
  return nullptr;
}

const Node* Match::TakeFusedReader(const Tensor& tensor, absl::string_view op) {
  if (topology_.RoleOf(tensor) != Role::kVirtual) return nullptr;
  const Node* reader = TakeReader(tensor, op);
  if (reader != nullptr) ExplainRead(tensor);
  return reader;
}

ScaledInput Match::TakeScaling(const Tensor& tensor) {
  const Node* product = tensor.output ? nullptr : TakeReader(tensor, "mul");
  if (product == nullptr) return {&tensor};
  const Tensor& scalar = OtherOperand(*product, tensor);
  ExplainRead(tensor);
  TakeScalar(&scalar);
  return {product->out[0], {&scalar}};
}

Blend Match::TakeBlend(const Tensor& result) {
  const auto [scaled, alpha] = TakeScaling(result);
  Blend blend{scaled, alpha};
  if (const Node* sum = scaled->output ? nullptr : TakeReader(*scaled, "add")) {
    const auto [earlier, beta] = TakeScaledInput(OtherOperand(*sum, *scaled));
    ExplainRead(*scaled);
    blend = {sum->out[0], alpha, beta};
    Require(AllowInPlace(*blend.tensor, *earlier), "'", blend.tensor->name,
            "' must overwrite '", earlier->name, "', which is added to it");
  }
  // cudnnAddTensor broadcasts an input, but no call broadcasts its own result.
  Require(topology_.RoleOf(result) == Role::kInput ||
              blend.tensor->dim == result.dim,
          "'", blend.tensor->name, "' must have the shape of '", result.name,
          "'");
  Require(blend.tensor->output, "'", blend.tensor->name, "' must be an output");
  for (const Tensor* scalar : {blend.alpha.scalar, blend.beta.scalar})
    Require(scalar == nullptr || scalar->type == DataType::kF32 ||
                scalar->type == ComputeTypeFor(*blend.tensor),
            "a factor may be f64 only for an f64 tensor");
  return blend;
}

ScaledInput Match::TakeScaledInput(const Tensor& operand) {
  const auto product =
      std::ranges::find(topology_.nodes(), &operand,
                        [](const Node& node) { return node.out[0]; });
  if (topology_.RoleOf(operand) != Role::kVirtual ||
      product == topology_.nodes().end() || product->op->name != "mul")
    return {&operand};
  Take(*product);
  ExplainRead(operand);
  const Tensor& scalar = *product->in[product->in[0]->by_value ? 0 : 1];
  TakeScalar(&scalar);
  return {&OtherOperand(*product, scalar), {&scalar}};
}

void Match::TakeScalar(const Tensor* operand) {
  if (operand == nullptr) return;
  Require(
      operand->by_value &&
          (operand->type == DataType::kF32 || operand->type == DataType::kF64),
      "'", operand->name, "' must be an f32 or f64 that is passed by value");
  ExplainRead(*operand);
}

bool Match::AllowInPlace(const Tensor& output, const Tensor& input) {
  if (topology_.OverwrittenBy(output) != &input) return false;
  ExplainRead(input);
  return true;
}

void Match::RequirePacked(const std::vector<const Tensor*>& tensors,
                          DataType type) {
  for (const Tensor* tensor : tensors) {
    if (tensor == nullptr) continue;
    Require(tensor->type == type && IsPacked(*tensor, RowMajor(tensor->rank())),
            "'", tensor->name, "' must be ", Name(type),
            " and packed in row-major order");
  }
}

bool Match::Finish(DataType compute) {
  // A call that sums integers still scales the result in f32.
  const int precision =
      FormatOf(IsFloat(compute) ? compute : DataType::kF32).precision;
  for (const Node& node : topology_.nodes()) {
    Require(taken_.contains(&node), "it has no place for ", node.Label());
    Require(node.op->compute == compute ||
                (IsFloat(node.op->compute) &&
                 FormatOf(node.op->compute).precision <= precision),
            "it computes in ", Name(compute), ", and ", node.Label(), " in ",
            Name(node.op->compute));
  }
  for (const Tensor& tensor : topology_.graph().tensors) {
    if (unexplained_reads_[topology_.IndexOf(tensor)] <= 0) continue;
    Require(topology_.RoleOf(tensor) != Role::kVirtual && !tensor.by_value,
            "it needs a buffer for '", tensor.name, "'");
    Require(!topology_.IsOverwritten(tensor), "it cannot overwrite '",
            tensor.name, "'");
  }
  return failure_.empty() && plans_ != nullptr;
}

}  // namespace tensorsift::legacy
