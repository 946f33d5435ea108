// The GPU reference's entry point: it generates a graph's inputs and computes
// its outputs' bounds without holding any large tensor on the host.

#ifndef TENSORSIFT_ORACLE_DEVICE_REFERENCE_H_
#define TENSORSIFT_ORACLE_DEVICE_REFERENCE_H_

#include <cstdint>
#include <vector>

#include "oracle/device/family.h"
#include "oracle/inputs.h"

namespace tensorsift::reference {

// Holds a valid graph's inputs and the bounds of its outputs on the GPU. It is
// a second implementation of the oracle, for every op except mma. Its methods
// return no errors; Queue::Finish reports them.
class DeviceReference {
 public:
  // Generates the inputs from `recipes`. The queue and the topology must
  // outlive this object.
  DeviceReference(Queue& queue, const Topology& topology,
                  const std::vector<oracle::InputRecipe>& recipes);

  Queue& queue() const { return *queue_; }
  const Topology& topology() const { return *topology_; }
  const Numerics& numerics() const { return numerics_; }
  const DeviceTensor& Of(const Tensor& tensor) const {
    return tensors_[topology_->IndexOf(tensor)];
  }

  // Computes the outputs' bounds for a plan with these numerical notes, as
  // Evaluate does on the host.
  void Compute(const Numerics& numerics);
  // Whether Compute widened some bounds because of a property of a whole
  // operand, such as a NaN anywhere in it, which Eigen cannot see from a box.
  bool is_widened() const { return is_widened_; }
  // Whether every output satisfies IsConclusive of oracle/compare.h, and some
  // element is not absent. The median magnitude of an output of over 2^16
  // elements is estimated from a sample of that many.
  bool IsConclusive() const;

  // Returns the array into which the caller must copy the dropout mask that a
  // plan dumped to `dump`. Later calls of Compute use that mask.
  DeviceArray AdoptDraws(const Tensor& dump);

  // Adds a hash of the inputs and the bounds to the GPU word at `digest`, so
  // that the caller can tell whether a stray write has damaged them.
  void Digest(uint64_t* digest) const;

 private:
  void Allocate();
  void Generate(const Tensor& input, const oracle::InputRecipe& recipe);
  void Derive(const Node& node);
  DeviceBuffer FindFirstPositions(const Tensor& input,
                                  FirstPositions& firsts) const;

  Queue* queue_;
  const Topology* topology_;
  Numerics numerics_;
  bool is_widened_ = false;
  std::vector<DeviceTensor> tensors_;
  // The array for each dumped dropout mask, by tensor index. It is allocated
  // from the start, but used only after AdoptDraws.
  std::vector<DeviceArray> draws_;
  // One buffer of `words_` 64-bit words for all inputs, bounds and masks.
  DeviceBuffer memory_;
  int64_t words_ = 0;
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_REFERENCE_H_
