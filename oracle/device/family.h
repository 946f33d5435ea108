// The interface that each op family implements to compute its bounds in the GPU
// reference.

#ifndef TENSORSIFT_ORACLE_DEVICE_FAMILY_H_
#define TENSORSIFT_ORACLE_DEVICE_FAMILY_H_

#include <vector>

#include "engine/graph/family.h"
#include "engine/graph/plan.h"
#include "oracle/box.h"
#include "oracle/device/queue.h"
#include "oracle/inputs.h"

namespace tensorsift::reference {

// The GPU arrays of one tensor. Those that its role does not need are empty.
struct DeviceTensor {
  // What ops read: an input's values, or the bounds that its producer passes
  // on.
  DeviceArray operand;
  DeviceArray expected;  // An output's bounds.
  // The values of a dropout mask, once a plan has dumped them.
  DeviceArray drawn;
};

// Downloads a box of `tensor` from `store`, which is one of its arrays, and
// returns it in row-major order.
oracle::Bounds ReadBox(Queue& queue, const DeviceArray& store,
                       const Tensor& tensor, const oracle::Box& box);

// Writes Bound::Absent() to every element of `tensor` in the arrays of `to`.
void MarkAbsent(Queue& queue, const ResultWriter& to, const Tensor& tensor);

// All that is needed to evaluate one op on the GPU: its tensors' arrays, and
// the numerical notes of the plan that will be compared with the result.
struct DeviceEvaluation {
  Queue& queue;
  const Node& node;
  const Numerics& numerics;
  const Topology& topology;
  const std::vector<DeviceTensor>& tensors;
  // An op sets this when it widens bounds because of a property of a whole
  // operand, such as a NaN anywhere in it, which Eigen cannot see from a box.
  bool& is_widened;
  // If true, the op computes the inputs that a forward pass would have saved
  // for it, such as statistics, instead of its results.
  bool derives_inputs = false;

  // Of, To and Derived accept null for a tensor that the op lacks, and then
  // return an empty value. Of gives the array from which to read an operand,
  // and To gives the place to write a result.
  DeviceArray Of(const Tensor* tensor) const {
    return tensor == nullptr ? DeviceArray()
                             : tensors[topology.IndexOf(*tensor)].operand;
  }
  ResultWriter To(const Tensor* result) const {
    return result == nullptr
               ? ResultWriter()
               : ResultWriter{Of(result),
                              tensors[topology.IndexOf(*result)].expected};
  }
  // Returns the array to which a derived input is written. It is empty if the
  // case gives the input's values itself.
  DeviceArray Derived(const Tensor* input) const {
    return input != nullptr && oracle::IsGenerated(topology, *input)
               ? Of(input)
               : DeviceArray();
  }
  // Downloads all of an operand to the host. The operand should be small.
  oracle::Bounds Read(const Tensor& tensor) const {
    return ReadBox(queue, Of(&tensor), tensor, oracle::Box::Whole(tensor.dim));
  }
};

// Queues the kernels that compute one op's bounds. Each family's source file
// specialises this template.
template <Family>
void EvaluateOnDevice(const DeviceEvaluation& evaluation);

// Describes a reduction of `x` to the shape `kept`. `folded` is the shape of
// the terms behind each result. `terms_are_adjacent` says whether the axis that
// is fastest in memory is a reduced one.
struct FoldShape {
  FoldShape(const Tensor& x, const Dims& kept);

  Dims folded;
  bool terms_are_adjacent = true;
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_FAMILY_H_
