// Describes one of the project's graphs to cudnn-frontend.

#ifndef TENSORSIFT_ENGINE_CUDNN_LOWERING_H_
#define TENSORSIFT_ENGINE_CUDNN_LOWERING_H_

#include <vector>

#include "engine/cudnn/calls.h"
#include "engine/cudnn/frontend.h"

namespace tensorsift::cudnn {

// Adds the graph's tensors and ops to `target`, leaving the fields in `unset`
// unset. Like the frontend, it reports errors by throwing.
void LowerGraph(const Topology& topology, fe::graph::Graph& target,
                const std::vector<Field>& unset = {});

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_LOWERING_H_
