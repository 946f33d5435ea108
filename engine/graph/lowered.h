// Derives the tensors and graphs that cuDNN is actually given, where they
// differ from the graph as written.

#ifndef TENSORSIFT_ENGINE_GRAPH_LOWERED_H_
#define TENSORSIFT_ENGINE_GRAPH_LOWERED_H_

#include <optional>

#include "engine/graph/topology.h"

namespace tensorsift {

// Returns the tensor as it is declared to the frontend. If the returned stride
// is empty, the frontend is to infer it.
Tensor AsLowered(const Tensor& tensor, const Topology& topology);

// Returns the graph that is built first to fill the kernel cache. It is `graph`
// with the axis in Usage::kernel_cache resized, in each tensor that has the
// last result's size there. Returns nothing if the graph uses no kernel cache,
// or the resized graph is invalid.
std::optional<Graph> CacheWarmupGraph(const Graph& graph);

// Returns the graph that cuDNN builds its plans for: `graph` resized as
// Usage::override_shapes says. Returns `graph` itself if no shapes are
// overridden, or the resized graph is invalid.
Graph DeclaredGraph(const Graph& graph);

// The real shapes that are passed at execution to a plan that was built for
// DeclaredGraph. The lists are empty unless shapes are overridden.
struct ShapeOverrides {
  std::vector<int> tensors;  // Indices into Graph::tensors.
  std::vector<Dims> dims;
  std::vector<Dims> strides;
};
ShapeOverrides OverridesOf(const Graph& graph);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_LOWERED_H_
