// The traits that describe how a graph's tensors lie in memory, and the orders
// of axes that count as usual.

#ifndef TENSORSIFT_ENGINE_GRAPH_LAYOUT_TRAITS_H_
#define TENSORSIFT_ENGINE_GRAPH_LAYOUT_TRAITS_H_

#include <vector>

#include "engine/graph/layout.h"
#include "engine/graph/topology.h"
#include "engine/graph/traits.h"

namespace tensorsift {

// Returns the orders of axes that applications use for tensors of this rank in
// such a graph, the most common first.
std::vector<AxisOrder> UsualOrders(const Topology& topology, int rank);

// Whether the tensor's strides never increase along `order`. Gaps are allowed,
// and axes of size 1 are ignored.
bool Follows(const Tensor& tensor, const AxisOrder& order);

// Returns the layout traits of a valid graph, such as "output has gaps".
std::vector<Trait> LayoutTraits(const Topology& topology);
// Returns every trait that LayoutTraits can return.
std::vector<Trait> AllLayoutTraits();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_LAYOUT_TRAITS_H_
