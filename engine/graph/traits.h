// One vocabulary for what is notable about a graph. Signatures, coverage and
// steering all use it.

#ifndef TENSORSIFT_ENGINE_GRAPH_TRAITS_H_
#define TENSORSIFT_ENGINE_GRAPH_TRAITS_H_

#include <string>
#include <vector>

#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"

namespace tensorsift {
// The functions that take a Topology need a valid graph.

// Whether NVIDIA's guide to the graph API lists the graph as supported.
Documented IsDocumented(const Topology& topology);

// The op families, as in "matmul+pointwise". Takes any graph.
std::string FamiliesOf(const Graph& graph);

// The length of the graph in coarse steps, as in "2-8 ops". Takes any graph.
std::string LengthOf(const Graph& graph);

// Every trait that holds, as in "rank 3" or "output has gaps", with those most
// likely to upset a kernel first.
std::vector<std::string> TraitsOf(const Topology& topology);

// The rank and the foremost other trait: few enough kinds to group by.
std::string KindOf(const Topology& topology);

// What the oracle and the engine must get through to execute the graph.
struct Cost {
  double elements = 0;
  double buffer_bytes = 0;
  double multiplications = 0;

  bool Within(const Cost& limit) const {
    return elements <= limit.elements && buffer_bytes <= limit.buffer_bytes &&
           multiplications <= limit.multiplications;
  }
};

Cost CostOf(const Topology& topology);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_TRAITS_H_
