// The Eigen oracle's entry point: it computes the bounds of a whole graph's
// outputs on the CPU.

#ifndef TENSORSIFT_ORACLE_REFERENCE_H_
#define TENSORSIFT_ORACLE_REFERENCE_H_

#include <vector>

#include "engine/graph/plan.h"
#include "engine/graph/size_class.h"
#include "engine/graph/topology.h"
#include "engine/graph/traits.h"
#include "oracle/bound.h"
#include "oracle/inputs.h"

namespace tensorsift::oracle {
// Returns the outputs that a plan draws at random, such as a dumped dropout
// mask. The values that it drew may be passed to Evaluate among the inputs. The
// other outputs' bounds then follow from those values; otherwise they cover
// every possible draw.
std::vector<const Tensor*> RandomOutputs(const Topology& topology);

// Returns `numerics` without the notes that cannot change this graph's bounds,
// so that more plans can share one evaluation. `pattern` is that of the data.
Numerics RelevantNumerics(const Topology& topology, Numerics numerics,
                          Pattern pattern);

// Returns the bounds of what a correct plan with these numerical notes may
// write to each output, by the tensor's index in the graph. The graph must be
// valid and within kOracleLimit. Evaluation describes `products_may_be_exact`.
std::vector<Bounds> Evaluate(const Topology& topology, const Inputs& inputs,
                             const Numerics& numerics,
                             bool products_may_be_exact = true);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_REFERENCE_H_
