// Names a graph's tensors by the roles that they play in its ops, such as x, w
// and y in a convolution.

#ifndef TENSORSIFT_ENGINE_GRAPH_ROLE_NAMES_H_
#define TENSORSIFT_ENGINE_GRAPH_ROLE_NAMES_H_

#include <string>
#include <vector>

#include "engine/graph/topology.h"

namespace tensorsift {

// Returns a name for each tensor of a valid graph, in the order of its tensors.
// The names are distinct identifiers, and take nothing from the present names.
std::vector<std::string> RoleNamesOf(const Topology& topology);

// Returns the valid graph with those names. Generated data depends on a
// tensor's name, so it changes.
Graph WithRoleNames(const Graph& graph);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_ROLE_NAMES_H_
