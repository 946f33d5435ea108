#ifndef TENSORSIFT_ENGINE_OPS_RAGGED_H_
#define TENSORSIFT_ENGINE_OPS_RAGGED_H_

// A ragged tensor's batches start at offsets of their own, in place of the
// stride of axis 0. Each has only the rows that fit before the next. A row
// holds all of its heads, or each head holds the rows of all batches. The
// buffer is that of the dims and strides, with room for every row of every
// batch.

#include "engine/graph/topology.h"

namespace tensorsift {

// Needs the node to have passed its own rules.
MaybeViolation CheckRagged(const Node& node, const Topology& topology);

// What a tensor of offsets holds: its values, or else the batches one after
// another.
Dims RaggedOffsets(const Tensor& offsets, const Topology& topology);
// The elements at which each batch of the tensor starts, and at which the last
// ends. Empty unless it is ragged.
Dims BatchOffsets(const Tensor& tensor, const Topology& topology);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_RAGGED_H_
