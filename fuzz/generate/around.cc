// Shrinks a user's graph to a size that can be fuzzed, and mutates it in
// whichever focuses it belongs to.

#include "fuzz/generate/around.h"

#include <algorithm>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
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

// Returns the graph with its longest axis halved, among those for which that
// leaves it valid and cheaper. The ops that only the legacy calls have need
// this, because most axes of their tensors follow from a few others. A size
// that a notable trait depends on, such as the directions, is halved last.
std::optional<Graph> WithLongestAxisHalved(const Graph& graph) {
  std::vector<std::tuple<int64_t, int, int>> axes;
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    for (int axis = 0; axis < graph.tensors[tensor].rank(); ++axis)
      axes.emplace_back(graph.tensors[tensor].dim[axis], tensor, axis);
  }
  std::ranges::sort(axes, std::greater());
  const std::vector<std::string> traits = NotableTraitsOf(Topology(graph));
  const double cost = RelativeCost(graph);
  std::optional<Graph> with_other_traits;
  for (const auto& [size, tensor, axis] : axes) {
    for (ResizeScope scope : {ResizeScope::kNone, ResizeScope::kSameAxis}) {
      Graph smaller = graph;
      ChangeSize(smaller, tensor, axis, (size + 1) / 2, scope);
      if (FindViolation(smaller) || RelativeCost(smaller) >= cost) continue;
      if (NotableTraitsOf(Topology(smaller)) == traits) return smaller;
      if (!with_other_traits) with_other_traits = std::move(smaller);
    }
  }
  return with_other_traits;
}

}  // namespace

std::optional<Case> ShrinkToFit(Rng& rng, Case original) {
  constexpr int kAttempts = 400;
  original.note.clear();
  original.run = {};
  original.ClearImportRecord();
  original.data.values_file.clear();
  const bool has_legacy_ops =
      !FindViolation(original.graph) &&
      HasFamilyThat(Topology(original.graph), &FamilySpec::is_legacy);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (IsFitToFuzz(original.graph)) return original;
    if (has_legacy_ops) {
      std::optional<Graph> halved = WithLongestAxisHalved(original.graph);
      if (!halved) break;
      original.graph = *std::move(halved);
      continue;
    }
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
