// Checks a graph that is too large for the oracle on boxes of its outputs.

#ifndef TENSORSIFT_ORACLE_SAMPLE_H_
#define TENSORSIFT_ORACLE_SAMPLE_H_

#include <cstdint>
#include <vector>

#include "engine/graph/traits.h"
#include "oracle/family.h"

namespace tensorsift {

// Whether a valid graph can be executed and checked, whole or on a sample.
bool CanExecute(const Topology& topology);

// What one box grows to. One whose least is more than this grows to four times
// that.
inline constexpr Cost kBoxBudget = {
    .elements = 0x1p20, .buffer_bytes = HUGE_VAL, .multiplications = 0x1p28};

// Each output has a box in its first corner, one in its last, and others at
// edges and places that the seed picks.
class Sample {
 public:
  Sample(const Topology& topology, uint64_t seed,
         const Cost& budget = kBoxBudget);

  // In row-major order. None for an output of which even one element is too
  // much work.
  const std::vector<int64_t>& ElementsOf(const Tensor& output) const {
    return elements_[topology_->IndexOf(output)];
  }

  // As the functions of these names, with bounds for those elements alone.
  Inputs MakeInputs(const DataSpec& data) const;
  std::vector<Bounds> Evaluate(const Inputs& inputs,
                               const Numerics& numerics) const;

 private:
  struct Step {
    const Node* node;
    size_t result;
    Cut cut;
  };
  // The steps to one box. The last gives it.
  struct Path {
    std::vector<Step> steps;
    Cost cost;

    const Box& box() const {
      return steps.back().cut.results[steps.back().result];
    }
    const Tensor& output() const {
      return *steps.back().node->out[steps.back().result];
    }
  };

  void AddBoxes(const Tensor& output, SplitMix& stream, const Cost& budget);
  std::optional<Path> Trace(const Tensor& output, const Box& box) const;
  Path Grow(Path path, const Dims& anchor, const Cost& budget) const;
  Bounds Walk(const Path& path, const Inputs& inputs,
              const Numerics& numerics) const;

  const Topology* topology_;
  std::vector<Path> paths_;
  std::vector<std::vector<int64_t>> elements_;  // By tensor.
};

// Whether a right plan leaves no element of the output unwritten, given the
// bounds of its sample.
bool IsWrittenWhole(const Topology& topology, const Tensor& output,
                    const Bounds& sampled);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_SAMPLE_H_
