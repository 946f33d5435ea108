// Shrinks a user's graph to a size that can be fuzzed, and mutates it in
// whichever focuses it belongs to.

#include "fuzz/generate/around.h"

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/generator.h"

namespace tensorsift::generate {
namespace {

// Returns a valid graph's cost relative to the limit. The ratios of the three
// measures are summed, so that shrinking any one of them counts as progress.
double RelativeCost(const Graph& graph) {
  const Cost cost = CostOf(Topology(graph));
  const Cost& most = kLargestCaseCost;
  return cost.elements / most.elements +
         std::min(cost.buffer_bytes, 0x1p62) / most.buffer_bytes +
         cost.multiplications / most.multiplications;
}

// Halves one size, mostly the batch or the longest axis. Channels and head
// sizes are spared where possible, because they decide which kernel runs.
void HalveOneSize(Rng& rng, Graph& graph) {
  const int tensor = rng.Below(graph.tensors.size());
  const Dims& dim = graph.tensors[tensor].dim;
  int axis = rng.Below(dim.size());
  if (rng.Chance(0.85))
    axis = dim[0] > 2 && rng.Chance(0.5)
               ? 0
               : static_cast<int>(std::ranges::max_element(dim) - dim.begin());
  ChangeSize(graph, tensor, axis, (dim[axis] + 1) / 2,
             rng.Pick({ResizeScope::kSameAxis, ResizeScope::kSameAxis,
                       ResizeScope::kSameSize}));
}

}  // namespace

std::optional<Case> ShrinkToFit(Rng& rng, Case original) {
  constexpr int kAttempts = 400;
  original.note.clear();
  original.run = {};
  original.ClearImportRecord();
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (IsFitToFuzz(original.graph)) return original;
    Graph smaller = original.graph;
    HalveOneSize(rng, smaller);
    if (!FindViolation(smaller) &&
        RelativeCost(smaller) < RelativeCost(original.graph))
      original.graph = std::move(smaller);
  }
  return std::nullopt;
}

Case MutateAround(Rng& rng, Case parent) {
  parent.ClearImportRecord();
  parent.data = DrawData(rng);
  for (int64_t left = rng.Between(0, 3); left > 0 && IsFitToFuzz(parent.graph);
       --left) {
    std::vector<Focus> focuses = DefaultFocuses();
    std::erase_if(focuses,
                  [&](Focus focus) { return !InFocus(parent.graph, focus); });
    if (focuses.empty()) break;
    if (std::optional<Case> child = Mutate(rng, parent, rng.Among(focuses)))
      parent = *std::move(child);
  }
  return parent;
}

}  // namespace tensorsift::generate
