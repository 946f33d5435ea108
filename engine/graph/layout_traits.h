#ifndef TENSORSIFT_ENGINE_GRAPH_LAYOUT_TRAITS_H_
#define TENSORSIFT_ENGINE_GRAPH_LAYOUT_TRAITS_H_

#include <vector>

#include "engine/graph/layout.h"
#include "engine/graph/topology.h"
#include "engine/graph/traits.h"

namespace tensorsift {

// The orders of axes that applications use for this graph's tensors of this
// rank, the commonest first.
std::vector<AxisOrder> UsualOrders(const Topology& topology, int rank);

// Whether the strides fall along `order`, gaps or not.
bool Follows(const Tensor& tensor, const AxisOrder& order);

// The traits of where a valid graph's elements lie in memory.
std::vector<Trait> LayoutTraits(const Topology& topology);
std::vector<Trait> AllLayoutTraits();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_LAYOUT_TRAITS_H_
