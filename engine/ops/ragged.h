// Ragged attention tensors, in which each batch starts at its own offset and
// the stride of axis 0 is not used for addressing. A batch has only the rows
// that fit before the next batch, and either each row holds all heads or each
// head holds the rows of all batches. The buffer is sized from the dims and
// strides, with room for every row of every batch.

#ifndef TENSORSIFT_ENGINE_OPS_RAGGED_H_
#define TENSORSIFT_ENGINE_OPS_RAGGED_H_

#include "engine/graph/topology.h"

namespace tensorsift {

// Checks the node's ragged tensors and their offsets. The node must already
// meet its op's own constraints.
MaybeViolation CheckRagged(const Node& node, const Topology& topology);

// Returns the contents of a tensor of ragged offsets: its explicit values, or
// else offsets that place the batches directly after one another.
Dims RaggedOffsets(const Tensor& offsets, const Topology& topology);
// Returns the element offset at which each batch of the tensor starts, followed
// by the end of the last batch. The list is empty unless the tensor is ragged.
Dims BatchOffsets(const Tensor& tensor, const Topology& topology);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_RAGGED_H_
