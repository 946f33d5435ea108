// softmax(scale * q k' + bias) v and its gradients, on [batch, head, row,
// column].

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/op_rules.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"

namespace tensorsift {
namespace {

Dims OutputShape(const Node& node) {
  const Dims& q = node.in[0]->dim;
  return {q[0], q[1], q[2], node.in[2]->dim[3]};
}

MaybeViolation CheckShapeIs(const Node& node, const Tensor& tensor,
                            const Dims& shape) {
  if (tensor.dim == shape) return std::nullopt;
  return Violates(Rule::kShape, node.Label(), " needs '", tensor.name,
                  "' to be ", ToString(shape), ", not ", ToString(tensor.dim));
}

MaybeViolation CheckTypes(const Node& node) {
  for (const Tensor* tensor : node.in) {
    if (!IsFloat(tensor->type)) {
      return Violates(Rule::kType, node.Label(),
                      " needs floating-point inputs, but '", tensor->name,
                      "' is ", Name(tensor->type));
    }
  }
  return CheckAccumulator(node);
}

MaybeViolation CheckBias(const Node& node) {
  const Tensor* bias = node.Attached("bias");
  if (bias == nullptr) return std::nullopt;
  const Dims& q = node.in[0]->dim;
  const Dims scores = {q[0], q[1], q[2], node.in[1]->dim[2]};
  for (size_t axis = 0; axis < scores.size(); ++axis) {
    if (bias->dim[axis] != 1 && bias->dim[axis] != scores[axis]) {
      return Violates(Rule::kBroadcast, node.Label(), " cannot stretch bias '",
                      bias->name, "' ", ToString(bias->dim), " to the scores ",
                      ToString(scores));
    }
  }
  return std::nullopt;
}

MaybeViolation CheckForward(const Node& node) {
  if (auto violation = CheckRanks(node, 4, 4)) return violation;
  const Dims& q = node.in[0]->dim;
  const Tensor& k = *node.in[1];
  const Tensor& v = *node.in[2];
  if (auto violation = CheckShapeIs(node, k, {q[0], k.dim[1], k.dim[2], q[3]}))
    return violation;
  if (auto violation =
          CheckShapeIs(node, v, {q[0], v.dim[1], k.dim[2], v.dim[3]}))
    return violation;
  for (const Tensor* shared : {&k, &v}) {
    if (q[1] % shared->dim[1] != 0) {
      return Violates(Rule::kShape, node.Label(), " cannot share the ",
                      shared->dim[1], " heads of '", shared->name, "' among ",
                      q[1], " query heads");
    }
  }
  if (auto violation = CheckBias(node)) return violation;
  if (auto violation = CheckRealsAreFinite(node)) return violation;
  return CheckTypes(node);
}

// The inputs are q, k, v, o, do and stats.
MaybeViolation CheckBackward(const Node& node) {
  if (auto violation = CheckForward(node)) return violation;
  Dims shape = OutputShape(node);
  if (auto violation = CheckShapeIs(node, *node.in[3], shape)) return violation;
  if (auto violation = CheckShapeIs(node, *node.in[4], shape)) return violation;
  shape.back() = 1;
  return CheckShapeIs(node, *node.in[5], shape);
}

std::vector<Dims> InferForward(const Node& node) { return {OutputShape(node)}; }

std::vector<Dims> InferBackward(const Node& node) {
  return {node.in[0]->dim, node.in[1]->dim, node.in[2]->dim};
}

int64_t Terms(const Node& node) {
  const Dims& q = node.in[0]->dim;
  const Dims& v = node.in[2]->dim;
  // Each row of the result needs a whole row of scores.
  return ElementCount({v[2], 1 + (q[3] + v[3] - 1) / v[3]});
}

Documented IsDocumented(const Node& node, const Topology& topology) {
  const DataType type = node.in[0]->type;
  if (!IsHalfWidth(type))
    return IsFp8(type) ? Documented::kUnknown : Documented::kNo;
  if (node.op->name == "sdpa_backward" &&
      node.in.back()->type != DataType::kF32)
    return Documented::kNo;
  Documented documented =
      topology.nodes().size() == 1 ? DocumentedTypes(node) : Documented::kNo;
  for (const Tensor* tensor :
       {node.in[0], node.in[1], node.in[2], node.out[0]}) {
    if (tensor->type != type || tensor->stride[3] != 1 ||
        tensor->dim[3] % 8 != 0 || tensor->dim[3] > 256) {
      return Documented::kNo;
    }
    const bool aligned =
        tensor->alignment >= kDefaultAlignment &&
        std::all_of(
            tensor->stride.begin(), tensor->stride.end() - 1,
            [](int64_t stride) { return stride > 0 && stride % 8 == 0; });
    if (!aligned || !IsPacked(*tensor, OrderOf(*tensor))) {
      documented = std::min(documented, Documented::kUnknown);
    }
  }
  if (const Tensor* bias = node.Attached("bias")) {
    const bool whole_matrix = bias->dim[2] == node.in[0]->dim[2] &&
                              bias->dim[3] == node.in[1]->dim[2];
    if (!whole_matrix || bias->type != type ||
        DocumentedLayout(*bias, RowMajor(4)) != Documented::kYes) {
      documented = std::min(documented, Documented::kUnknown);
    }
  }
  return documented;
}

}  // namespace

std::vector<OpSpec> AttentionSpecs() {
  using Kind = AttributeSpec::Kind;
  const std::vector<AttributeSpec> attributes = {
      {"scale", Kind::kReal}, {"causal", Kind::kFlag}, {"bias", Kind::kTensor}};
  return {{"sdpa", Family::kAttention, 3, 1, attributes, CheckForward,
           InferForward, Terms, IsDocumented},
          {"sdpa_backward", Family::kAttention, 6, 3, attributes, CheckBackward,
           InferBackward, Terms, IsDocumented}};
}

}  // namespace tensorsift
