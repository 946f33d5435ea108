// Sets up and launches the GPU reference's kernel for reductions.

#include <string>

#include "oracle/device/family.h"

namespace tensorsift::reference {

template <>
void EvaluateOnDevice<Family::kReduction>(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  const Tensor& x = *node.in[0];
  const Tensor& y = *node.out[0];
  const FoldShape shape(x, y.dim);
  ReductionFold reduction{
      *FromName<oracle::ReductionMode>(node.op->Get<std::string>("mode", "")),
      node.op->compute,
      oracle::Accumulator(node.op->compute),
      evaluation.Of(&x),
      {y.dim, OrderOf(y), {DenseStrides(x)}},
      {shape.folded, OrderOf(x), {DenseStrides(x)}},
      ElementCount(shape.folded),
      evaluation.To(&y)};
  // Thread blocks may add their partial sums directly into the output, so the
  // sum may have only the precision of the output's type.
  reduction.accumulator.NarrowTo(y.type);
  evaluation.queue.Fold(reduction, ElementCount(y.dim), reduction.count,
                        shape.terms_are_adjacent);
}

}  // namespace tensorsift::reference
