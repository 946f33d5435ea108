// Decides whether a graph is valid, without asking the library under test.

#ifndef TENSORSIFT_ENGINE_GRAPH_VALIDATOR_H_
#define TENSORSIFT_ENGINE_GRAPH_VALIDATOR_H_

#include "engine/graph/graph.h"
#include "engine/graph/topology.h"
#include "engine/graph/violation.h"

namespace tensorsift {
inline constexpr int kMaxRank = 8;

// Returns the first constraint that the graph violates, or nothing for a valid
// graph. A valid graph is mathematically defined, whether or not cuDNN supports
// it.
MaybeViolation FindViolation(const Topology& topology);
MaybeViolation FindViolation(const Graph& graph);

// The last step of FindViolation for a graph of legacy calls, which
// engine/legacy defines. Given the violation that the other checks found, it
// decides whether cuDNN can see it. Given none, it checks that some legacy call
// computes the graph.
MaybeViolation CheckLegacyGraph(const Topology& topology, MaybeViolation found);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_VALIDATOR_H_
