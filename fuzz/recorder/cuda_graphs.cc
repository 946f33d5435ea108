// Finds a graph's nodes by their type, through the CUDA driver.

#include "fuzz/recorder/cuda_graphs.h"

#include <algorithm>

#include "fuzz/recorder/real_functions.h"

namespace tensorsift::recorder {

namespace {

// Returns the nodes of this type, in the order in which they were added.
std::vector<CUgraphNode> NodesOf(CUgraph graph, CUgraphNodeType type) {
  size_t count = 0;
  TS_REAL(cuGraphGetNodes)(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  TS_REAL(cuGraphGetNodes)(graph, nodes.data(), &count);
  std::erase_if(nodes, [&](CUgraphNode node) {
    CUgraphNodeType own{};
    return TS_REAL(cuGraphNodeGetType)(node, &own) != CUDA_SUCCESS ||
           own != type;
  });
  return nodes;
}

}  // namespace

OwnedGraph NewGraph() {
  CUgraph graph = nullptr;
  TS_REAL(cuGraphCreate)(&graph, 0);
  return {graph, TS_REAL(cuGraphDestroy)};
}

bool AddChild(CUgraph graph, CUgraph child) {
  CUgraphNode node = nullptr;
  return TS_REAL(cuGraphAddChildGraphNode)(&node, graph, nullptr, 0, child) ==
         CUDA_SUCCESS;
}

CUgraph ChildOf(CUgraph graph) {
  const std::vector<CUgraphNode> children =
      NodesOf(graph, CU_GRAPH_NODE_TYPE_GRAPH);
  if (!children.empty())
    TS_REAL(cuGraphChildGraphNodeGetGraph)(children[0], &graph);
  return graph;
}

void SetSourcesOfCopies(CUgraph graph,
                        const std::vector<const void*>& sources) {
  const std::vector<CUgraphNode> copies =
      NodesOf(graph, CU_GRAPH_NODE_TYPE_MEMCPY);
  for (size_t i = 0; i < std::min(copies.size(), sources.size()); ++i) {
    CUDA_MEMCPY3D copy{};
    TS_REAL(cuGraphMemcpyNodeGetParams)(copies[i], &copy);
    copy.srcDevice = reinterpret_cast<CUdeviceptr>(sources[i]);
    TS_REAL(cuGraphMemcpyNodeSetParams)(copies[i], &copy);
  }
}

}  // namespace tensorsift::recorder
