#ifndef TENSORSIFT_FUZZ_GENERATE_ATTENTION_EDITS_H_
#define TENSORSIFT_FUZZ_GENERATE_ATTENTION_EDITS_H_

// Changes to attention that keep its many tensors consistent.

#include "engine/graph/topology.h"

namespace tensorsift {

// After q, k or v has changed size, fits the op's other operands to them. The
// node is of a topology of this graph.
void FitAttentionOperands(Graph& graph, const Node& node);

// These need the graph to have been valid.
void MakeUnragged(Graph& graph, Op& op);
void MakeUnpaged(Graph& graph, Op& op);

bool HoldsLengths(const Graph& graph, const Tensor& tensor);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GENERATE_ATTENTION_EDITS_H_
