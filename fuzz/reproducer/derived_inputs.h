// Handles the inputs that a backward pass derives from its other inputs, for a
// large reproducer: on the host for a few elements, and as data for its
// kernels.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_DERIVED_INPUTS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_DERIVED_INPUTS_H_

#include <optional>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/topology.h"
#include "fuzz/reproducer/program_text.h"
#include "oracle/bound.h"
#include "oracle/box.h"
#include "oracle/inputs.h"

namespace tensorsift::reproducer {

// The inputs that a backward op gets from its forward pass: attention's o and
// stats, or a norm's mean and inv_variance. Each is null unless its values are
// computed from the op's other inputs.
struct DerivedInputs {
  const Tensor* first = nullptr;
  const Tensor* second = nullptr;

  bool empty() const { return first == nullptr && second == nullptr; }
};
DerivedInputs DerivedInputsOf(const Node& node, const Topology& topology);
// Returns the first op that derives this input, or null if none does.
const Node* NodeDeriving(const Tensor& input, const Topology& topology);

// Computes any box of a valid graph's inputs without making the whole inputs.
class InputBoxes {
 public:
  InputBoxes(const Topology& topology, const DataSpec& data)
      : topology_(&topology), recipes_(oracle::MakeRecipes(topology, data)) {}

  const oracle::InputRecipe& RecipeOf(const Tensor& input) const {
    return recipes_[topology_->IndexOf(input)];
  }
  // Returns the box's values in row-major order, or nothing if deriving them is
  // too much work. The input may overlap itself only by strides of 0.
  std::optional<oracle::Bounds> Read(const Tensor& input,
                                     const oracle::Box& box) const;

 private:
  // These read an input that has a recipe, or that the node derives.
  oracle::Bounds ReadGenerated(const Tensor& input,
                               const oracle::Box& box) const;
  std::optional<oracle::Bounds> ReadAttention(const Node& node,
                                              const Tensor& input,
                                              const oracle::Box& box) const;
  std::optional<oracle::Bounds> ReadNorm(const Node& node, const Tensor& input,
                                         const oracle::Box& box) const;

  const Topology* topology_;
  std::vector<oracle::InputRecipe> recipes_;
};

// Returns the template's data for the kernel Derive, which runs forward passes.
TemplateData DescribeDerivations(const Topology& topology,
                                 const InputBoxes& inputs);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_DERIVED_INPUTS_H_
