#ifndef TENSORSIFT_ORACLE_INPUTS_H_
#define TENSORSIFT_ORACLE_INPUTS_H_

#include <map>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/topology.h"
#include "oracle/cut.h"

namespace tensorsift {
// Each input's values in row-major order, by the tensor's index in the graph.
// Other tensors have none.
using Inputs = std::vector<std::vector<double>>;

// The case's own values, and generated ones where it has none. The graph must
// be valid. docs/oracle.md specifies the result, which never changes.
Inputs MakeInputs(const Topology& topology, const DataSpec& data);

// The same for a graph of which only these cuts will be evaluated.
using CutsByNode = std::map<const Node*, std::vector<Cut>>;
Inputs MakeInputsForCuts(const Topology& topology, const DataSpec& data,
                         const CutsByNode& cuts);

// Whether the pattern `sparse` differs from `integers` for the graph.
bool HasLongSums(const Topology& topology);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_INPUTS_H_
