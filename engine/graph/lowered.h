#ifndef TENSORSIFT_ENGINE_GRAPH_LOWERED_H_
#define TENSORSIFT_ENGINE_GRAPH_LOWERED_H_

// What cuDNN is given, where that differs from the graph as written.

#include <optional>

#include "engine/graph/topology.h"

namespace tensorsift {

// An empty stride is left to the frontend.
Tensor AsLowered(const Tensor& tensor, const Topology& topology);

// The graph that fills the kernel cache first. On the usage's axis, every
// tensor that has the size of the last result has the usage's size instead.
// Empty when that is no valid graph.
std::optional<Graph> CacheSibling(const Graph& graph);

// The graph that cuDNN builds its plans for. That is the graph itself, unless
// its shapes are overridden and it is valid at the other size.
Graph DeclaredGraph(const Graph& graph);

// What a plan is told when it is executed. Empty unless shapes are overridden.
struct ShapeOverrides {
  std::vector<int> tensors;  // Their indices.
  std::vector<Dims> dims;
  std::vector<Dims> strides;
};
ShapeOverrides OverridesOf(const Graph& graph);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_LOWERED_H_
