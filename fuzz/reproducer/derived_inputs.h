#ifndef TENSORSIFT_FUZZ_REPRODUCER_DERIVED_INPUTS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_DERIVED_INPUTS_H_

// The inputs of a valid graph, box by box, with those that a backward pass
// derives from the others.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/topology.h"
#include "oracle/bound.h"
#include "oracle/box.h"
#include "oracle/inputs.h"

namespace tensorsift {

// Attention's o and stats, or a norm's mean and inv_variance. Each is null
// unless its values come from the node's other inputs.
struct DerivedInputs {
  const Tensor* first = nullptr;
  const Tensor* second = nullptr;

  bool empty() const { return first == nullptr && second == nullptr; }
};
DerivedInputs DerivedInputsOf(const Node& node, const Topology& topology);

// Why a reproducer's kernels cannot do what the op's inputs need, or null.
const char* ObstacleToDeriving(const Node& node, const Topology& topology);
std::string Literal(double value);

class InputBoxes {
 public:
  InputBoxes(const Topology& topology, const DataSpec& data)
      : topology_(&topology), recipes_(MakeRecipes(topology, data)) {}

  const InputRecipe& RecipeOf(const Tensor& input) const {
    return recipes_[topology_->IndexOf(input)];
  }
  // In row-major order. Empty when deriving it is too much work. The input may
  // overlap only by strides of 0.
  std::optional<Bounds> Read(const Tensor& input, const Box& box) const;

 private:
  Bounds Drawn(const Tensor& input, const Box& box) const;
  std::optional<Bounds> Attend(const Node& node, const Tensor& input,
                               const Box& box) const;
  std::optional<Bounds> Measure(const Node& node, const Tensor& input,
                                const Box& box) const;

  const Topology* topology_;
  std::vector<InputRecipe> recipes_;
};

// The helpers that the kernel Derive needs, and its statements, in CUDA.
std::pair<std::string, std::string> WriteDerivations(const Topology& topology,
                                                     const InputBoxes& inputs);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_DERIVED_INPUTS_H_
