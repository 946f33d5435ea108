// Spot-checks a convolution's weight gradient (wgrad) when its sums are too
// long for the oracle to evaluate even one element with bounds.

#ifndef TENSORSIFT_ORACLE_LONG_WGRAD_H_
#define TENSORSIFT_ORACLE_LONG_WGRAD_H_

#include <optional>

#include "engine/graph/topology.h"
#include "oracle/sample.h"

namespace tensorsift::oracle {

// Returns the value, summed in double and without a bound, of the weight at
// `index` of a wgrad's `output`. It reads the operands a piece at a time.
// Returns nothing unless `output` comes from a wgrad whose operands are graph
// inputs, or if the sum would take many seconds.
std::optional<double> SumOneWeight(const Topology& topology,
                                   const Tensor& output, const Dims& index,
                                   BoxReader read);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_LONG_WGRAD_H_
