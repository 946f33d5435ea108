// Edits the CUDA graphs that a program has cuDNN populate. CUDA updates an
// instantiated graph only from one with the same nodes, so none is ever
// removed.

#ifndef TENSORSIFT_FUZZ_RECORDER_CUDA_GRAPHS_H_
#define TENSORSIFT_FUZZ_RECORDER_CUDA_GRAPHS_H_

#include <memory>
#include <vector>

#include <cuda.h>

namespace tensorsift::recorder {

using OwnedGraph = std::unique_ptr<CUgraph_st, decltype(&cuGraphDestroy)>;

OwnedGraph NewGraph();
// Adds a copy of `child` to `graph`, and returns whether that has worked.
bool AddChild(CUgraph graph, CUgraph child);
// Returns the copy that AddChild has made, also in a clone of its graph.
CUgraph ChildOf(CUgraph graph);
// Makes the graph's own copy nodes, in their order, read from these addresses.
void SetSourcesOfCopies(CUgraph graph, const std::vector<const void*>& sources);

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_CUDA_GRAPHS_H_
