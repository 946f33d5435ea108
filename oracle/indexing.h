// Index arithmetic for the Eigen oracle: row-major positions, strided offsets
// and random permutations.

#ifndef TENSORSIFT_ORACLE_INDEXING_H_
#define TENSORSIFT_ORACLE_INDEXING_H_

#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"
#include "oracle/random.h"

namespace tensorsift::oracle {
// Returns the offset under `stride` of each element of a tensor of shape `dim`,
// in row-major order.
std::vector<int64_t> Offsets(const Dims& dim, const Dims& stride);

// Returns, for each element of a tensor of shape `whole`, the row-major
// position of the element of shape `part` that is broadcast to it.
std::vector<int64_t> BroadcastIndices(const Dims& part, const Dims& whole);

// Returns the numbers from 0 to count - 1 in an order that `stream` draws.
// Stored cases depend on that order, so std::shuffle cannot be used.
Dims RandomPermutation(int64_t count, SplitMix& stream);

// Returns the index on each axis of the element at a row-major `position`.
Dims Unravel(int64_t position, const Dims& dim);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_INDEXING_H_
