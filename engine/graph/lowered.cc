// Converts tensors to the form that the frontend takes, and resizes graphs for
// kernel caches and overridden shapes.

#include "engine/graph/lowered.h"

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "engine/graph/validator.h"

namespace tensorsift {
namespace {

// Returns a copy of the graph with a new size on one axis, in every tensor that
// has the last result's size on that axis. Returns nothing if no axis is given,
// the result lacks that axis, or the graph is invalid.
std::optional<Graph> WithResizedAxis(const Graph& graph,
                                     const Dims& axis_and_size) {
  if (axis_and_size.empty()) return std::nullopt;
  const Topology topology(graph);
  if (FindViolation(topology)) return std::nullopt;
  const int64_t axis = axis_and_size[0];
  const Tensor& result = *topology.nodes().back().out[0];
  if (axis >= result.rank()) return std::nullopt;
  Graph resized{.tensors = graph.tensors, .ops = graph.ops};
  for (Tensor& tensor : resized.tensors) {
    tensor.values.clear();
    if (axis >= tensor.rank() || tensor.dim[axis] != result.dim[axis] ||
        tensor.by_value)
      continue;
    tensor = RepackedWithSize(tensor, axis, axis_and_size[1]);
  }
  return resized;
}

}  // namespace

Tensor AsLowered(const Tensor& tensor, const Topology& topology) {
  Tensor lowered = tensor;
  for (Family family : FamiliesIn(topology)) {
    if (const auto lower = FamilyOf(family).lower_tensor)
      lower(tensor, topology, lowered);
  }
  return InVectors(lowered);
}

std::optional<Graph> CacheWarmupGraph(const Graph& graph) {
  std::optional<Graph> resized =
      WithResizedAxis(graph, graph.usage.kernel_cache);
  return resized && !FindViolation(*resized) ? resized : std::nullopt;
}

Graph DeclaredGraph(const Graph& graph) {
  std::optional<Graph> declared =
      WithResizedAxis(graph, graph.usage.override_shapes);
  if (!declared) return graph;
  InferShapes(*declared);
  declared->usage = graph.usage;
  return FindViolation(*declared) ? graph : *std::move(declared);
}

ShapeOverrides OverridesOf(const Graph& graph) {
  ShapeOverrides overrides;
  if (graph.usage.override_shapes.empty()) return overrides;
  const Topology topology(graph);
  for (const Tensor& tensor : graph.tensors) {
    if (topology.RoleOf(tensor) == Role::kVirtual || tensor.by_value) continue;
    const Tensor lowered = AsLowered(tensor, topology);
    overrides.tensors.push_back(topology.IndexOf(tensor));
    overrides.dims.push_back(lowered.dim);
    overrides.strides.push_back(lowered.stride);
  }
  return overrides;
}

}  // namespace tensorsift
