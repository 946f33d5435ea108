// The GPU reference for reshape, slice, concatenate and transpose. Each is a
// copy with one walk over its input and another over its result.

#include "oracle/device/family.h"

namespace tensorsift::reference {

namespace {

// Returns a walk that visits the tensor's dense array in memory order.
Walk<1> InMemoryOrder(const Tensor& tensor) {
  return {tensor.dim, OrderOf(tensor), {DenseStrides(tensor)}};
}

// The part of the result that belongs to the `in_place` operand is marked
// absent, because the application writes it and cuDNN does not.
void Concatenate(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  const auto axis = node.op->Get<int64_t>("axis", 0);
  const Dims stride = DenseStrides(*node.out[0]);
  int64_t first = 0;
  for (int operand = 0; operand < std::ssize(node.in); ++operand) {
    const Tensor& part = *node.in[operand];
    const bool in_place = operand == node.op->Get<int64_t>("in_place", -1);
    evaluation.queue.Run(
        CopyKernel{.from = evaluation.Of(in_place ? nullptr : &part),
                   .from_walk = InMemoryOrder(part),
                   .to = evaluation.To(node.out[0]),
                   .to_walk = {part.dim, OrderOf(part), {stride}},
                   .to_first = first},
        ElementCount(part.dim));
    first += part.dim[axis] * stride[axis];
  }
}

}  // namespace

template <>
void EvaluateOnDevice<Family::kMovement>(const DeviceEvaluation& evaluation) {
  const Op& op = *evaluation.node.op;
  if (op.name == "concatenate") return Concatenate(evaluation);
  const Tensor& x = *evaluation.node.in[0];
  const Tensor& y = *evaluation.node.out[0];
  // By default both tensors are visited in memory order. That is right for a
  // reshape that is not logical, which leaves each element at its address.
  CopyKernel copy{.from = evaluation.Of(&x),
                  .from_walk = InMemoryOrder(x),
                  .to = evaluation.To(&y),
                  .to_walk = InMemoryOrder(y)};
  Dims stride = DenseStrides(x);
  if (op.name == "slice") {
    const Dims start = op.Get("start", Dims());
    const Dims step = op.Get("step", Dims(start.size(), 1));
    for (int axis = 0; axis < x.rank(); ++axis) {
      copy.from_first += start[axis] * stride[axis];
      if (y.dim[axis] > 1) stride[axis] *= step[axis];
    }
    copy.from_walk = {y.dim, OrderOf(y), {stride}};
  } else if (op.name == "transpose") {
    Dims permuted = op.Get("permutation", Dims());
    for (int64_t& axis : permuted) axis = stride[axis];
    copy.from_walk = {y.dim, OrderOf(y), {permuted}};
  } else if (op.Get("logical", false)) {
    copy.from_walk = DenseOfPosition(x);
    copy.to_walk = DenseOfPosition(y);
  }
  evaluation.queue.Run(copy, ElementCount(y.dim));
}

}  // namespace tensorsift::reference
