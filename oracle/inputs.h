#ifndef TENSORSIFT_ORACLE_INPUTS_H_
#define TENSORSIFT_ORACLE_INPUTS_H_

#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/topology.h"

namespace tensorsift {
// Each input's values in row-major order, by the tensor's index in the graph.
// Other tensors have none.
using Inputs = std::vector<std::vector<double>>;

// The case's own values, and generated ones where it has none. The graph must
// be valid. docs/oracle.md specifies the result, which never changes.
Inputs MakeInputs(const Topology& topology, const DataSpec& data);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_INPUTS_H_
