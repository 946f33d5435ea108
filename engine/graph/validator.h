#ifndef TENSORSIFT_ENGINE_GRAPH_VALIDATOR_H_
#define TENSORSIFT_ENGINE_GRAPH_VALIDATOR_H_

#include "engine/graph/graph.h"
#include "engine/graph/topology.h"
#include "engine/graph/violation.h"

namespace tensorsift {
inline constexpr int kMaxRank = 8;

// The first rule that the graph breaks. A graph that breaks none is
// mathematically defined, whether or not cuDNN supports it.
MaybeViolation Validate(const Topology& topology);
MaybeViolation Validate(const Graph& graph);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_VALIDATOR_H_
