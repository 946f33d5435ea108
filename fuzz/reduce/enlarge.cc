// Raises the axes of the first op's operands one by one to typical sizes.

#include "fuzz/reduce/enlarge.h"

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/size_class.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {

namespace {

// A case with at least this many elements in all is of a size that people use.
constexpr double kRealElements = 1 << 15;

// Returns a typical size for one axis of the first op's operand.
int64_t TypicalSize(const Topology& topology, int operand, int axis) {
  const int rank = topology.nodes().front().in[operand]->rank();
  if (HasOperands(topology, Operands::kHeads))
    return Dims{2, 4, 256, 64}[std::min(axis, 3)];
  if (rank <= 3 && !HasOperands(topology, Operands::kImages))
    return axis == 0 && rank == 3 ? 4 : 256;
  // The second operand of a convolution may be its filter, whose window stays.
  if (operand > 0) return axis == 0 ? 32 : 1;
  return Dims{8, 32, 16}[std::min(axis, 2)];
}

// Returns the ways to give one axis the size: alone, with the same axis of
// other tensors, or with one other axis, as a product's inner sizes go
// together.
std::vector<Graph> WaysToGrow(const Graph& graph, int tensor, int axis,
                              int64_t size) {
  std::vector<Graph> ways;
  for (const ResizeScope scope : {ResizeScope::kNone, ResizeScope::kSameAxis})
    ChangeSize(ways.emplace_back(graph), tensor, axis, size, scope);
  const Topology topology(graph);
  for (const Tensor* partner : topology.nodes().front().in) {
    for (int other = 0; other < partner->rank(); ++other) {
      if (partner->dim[other] == graph.tensors[tensor].dim[axis])
        ChangeSize(ways.emplace_back(Graph(ways.front())),
                   topology.IndexOf(*partner), other, size, ResizeScope::kNone);
    }
  }
  return ways;
}

// Returns whether `graph` could be given the size without changing its traits.
bool Grow(Graph& graph, int tensor, int axis, int64_t size) {
  if (graph.tensors[tensor].dim[axis] >= size) return false;
  const std::vector<std::string> traits = NotableTraitsOf(Topology(graph));
  for (Graph& grown : WaysToGrow(graph, tensor, axis, size)) {
    TieLegacyTensors(grown);
    const Topology topology(grown);
    if (FindViolation(topology) || NotableTraitsOf(topology) != traits ||
        !CostOf(topology).Within(kSmallGraphLimit) || MayNeverFinish(topology))
      continue;
    graph = grown;
    return true;
  }
  return false;
}

}  // namespace

std::vector<Case> Enlargements(const Case& reduced) {
  const Topology topology(reduced.graph);
  std::vector<Case> larger;
  if (CostOf(topology).elements >= kRealElements) return larger;
  Case grown = WithPattern(reduced, reduced.data.pattern);
  const std::vector<const Tensor*>& operands = topology.nodes().front().in;
  for (int operand = 0; operand < std::min<int64_t>(std::ssize(operands), 2);
       ++operand) {
    for (int axis = operands[operand]->rank(); axis-- > 0;) {
      if (Grow(grown.graph, topology.IndexOf(*operands[operand]), axis,
               TypicalSize(topology, operand, axis)) &&
          CostOf(Topology(grown.graph)).elements >= kRealElements / 8)
        larger.push_back(grown);
    }
  }
  std::ranges::reverse(larger);
  return larger;
}

}  // namespace tensorsift::reduce
