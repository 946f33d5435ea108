// The oracle for the ops that only move elements: reshape, slice, concatenate
// and transpose.

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"

namespace tensorsift::oracle {

namespace {

// A logical reshape keeps the elements' row-major order. Any other reshape
// keeps each element at its address, and reads it through the new strides.
Bounds Reshape(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  if (node.op->Get("logical", false)) return evaluation.In(0);
  const std::vector<int64_t> addresses =
      Offsets(node.in[0]->dim, node.in[0]->stride);
  Bounds memory(addresses.size());
  for (size_t i = 0; i < addresses.size(); ++i)
    memory[addresses[i]] = evaluation.In(0)[i];
  return Gather(memory, Offsets(node.out[0]->dim, node.out[0]->stride));
}

Bounds Slice(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Dims start = node.op->Get("start", Dims());
  const Dims step = node.op->Get("step", Dims(start.size(), 1));
  Dims stride = PackedStrides(node.in[0]->dim);
  const int64_t first = OffsetOf(start, stride);
  for (size_t axis = 0; axis < stride.size(); ++axis)
    stride[axis] *= step[axis];
  return Gather(evaluation.In(0), Offsets(node.out[0]->dim, stride, first));
}

// The part of the result that belongs to the `in_place` operand stays absent,
// because the application writes it and cuDNN does not.
Bounds Concatenate(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const auto axis = node.op->Get<int64_t>("axis", 0);
  const auto in_place = node.op->Get<int64_t>("in_place", -1);
  const Dims stride = PackedStrides(node.out[0]->dim);
  Bounds whole(ElementCount(node.out[0]->dim), Bound::Absent());
  int64_t first = 0;
  for (int operand = 0; operand < std::ssize(node.in); ++operand) {
    const Dims& dim = node.in[operand]->dim;
    const std::vector<int64_t> positions = Offsets(dim, stride, first);
    for (size_t i = 0; operand != in_place && i < positions.size(); ++i)
      whole[positions[i]] = evaluation.In(operand)[i];
    first += dim[axis] * stride[axis];
  }
  return whole;
}

Bounds Transpose(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Dims packed = PackedStrides(node.in[0]->dim);
  Dims stride = node.op->Get("permutation", Dims());
  for (int64_t& axis : stride) axis = packed[axis];
  return Gather(evaluation.In(0), Offsets(node.out[0]->dim, stride));
}

std::vector<Bounds> EvaluateMovement(const Evaluation& evaluation) {
  const std::string& name = evaluation.node.op->name;
  if (name == "reshape") return {Reshape(evaluation)};
  if (name == "slice") return {Slice(evaluation)};
  return {name == "concatenate" ? Concatenate(evaluation)
                                : Transpose(evaluation)};
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kMovement>() {
  return {EvaluateMovement};
}

}  // namespace tensorsift::oracle
