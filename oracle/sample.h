// Computes Eigen's bounds for small boxes of the outputs of a graph that is too
// large to evaluate whole. They serve to spot-check the GPU reference.

#ifndef TENSORSIFT_ORACLE_SAMPLE_H_
#define TENSORSIFT_ORACLE_SAMPLE_H_

#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>

#include "engine/graph/traits.h"
#include "oracle/family.h"

namespace tensorsift::oracle {

// A callback that returns a box of an input, in row-major order. For a dumped
// dropout mask it returns what the plan drew, or nothing if that is unknown.
using BoxReader = absl::FunctionRef<Bounds(const Tensor&, const Box&)>;

// The sequence of cut-down ops that computes one box of one output from boxes
// of the graph's inputs.
class BoxPath {
 public:
  // Works back from `box` of `output` to the inputs. The path's own box
  // contains the first element of `box`, and usually all of it. Returns nothing
  // if evaluating the path would be too much work.
  static std::optional<BoxPath> Trace(const Topology& topology,
                                      const Tensor& output, const Box& box);

  const Tensor& output() const {
    return *steps_.back().node->out[steps_.back().result];
  }
  const Box& box() const {
    return steps_.back().cut.results[steps_.back().result];
  }
  const Cost& cost() const { return cost_; }

  // Returns the bounds of box(), in row-major order. A few error terms, such as
  // that of an FFT, depend on a whole operand, so the whole graph's bounds may
  // be wider than these.
  Bounds Evaluate(BoxReader read, const Numerics& numerics,
                  bool products_may_be_exact = true) const;

 private:
  struct Step {
    const Node* node;
    size_t result;
    Cut cut;
  };

  // The ops in the order of evaluation. The last one computes box().
  std::vector<Step> steps_;
  Cost cost_;
};

// The cost up to which ChooseBoxes enlarges each box by default.
inline constexpr Cost kBoxBudget = {
    .elements = 0x1p16, .buffer_bytes = HUGE_VAL, .multiplications = 0x1p21};

// Chooses boxes of `output` to check: one at its last element, one at its first
// and, if they are within `budget`, two at edges or places that `stream` picks.
// Returns none if even a single element is too much work.
std::vector<BoxPath> ChooseBoxes(const Topology& topology, const Tensor& output,
                                 SplitMix& stream,
                                 const Cost& budget = kBoxBudget);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_SAMPLE_H_
