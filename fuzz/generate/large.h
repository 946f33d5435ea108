// The generator of the focus `large`: layers of real models, and sizes at which
// an index of 16 or 32 bits overflows. Nothing here touches a tensor's
// elements.

#ifndef TENSORSIFT_FUZZ_GENERATE_LARGE_H_
#define TENSORSIFT_FUZZ_GENERATE_LARGE_H_

#include "engine/graph/case.h"
#include "engine/graph/topology.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// Whether the graph is valid and too costly for the oracle to check quickly on
// the host. The graph may be any graph, valid or not.
bool IsLarge(const Graph& graph);

// A rough estimate of the GPU memory and the arithmetic needed to check a valid
// graph.
struct Demand {
  double bytes = 0;
  double multiplications = 0;
};
Demand DemandOf(const Topology& topology);

// Whether the graph is large, but can still be checked in seconds on a GPU with
// 80 GB.
bool IsFitToFuzzLarge(const Graph& graph);

// Returns a random large case. It is always valid, because small graphs test
// the refusal of invalid ones at less cost.
Case GenerateLarge(Rng& rng, bool documented);

// Draws data for the valid graph that keeps the error bounds of its sums tight
// enough to show a wrong result.
DataSpec DrawLargeData(Rng& rng, const Graph& graph);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_LARGE_H_
