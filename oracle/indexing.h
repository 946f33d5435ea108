// Index arithmetic for the Eigen oracle: row-major positions, strided offsets
// and random permutations.

#ifndef TENSORSIFT_ORACLE_INDEXING_H_
#define TENSORSIFT_ORACLE_INDEXING_H_

#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"
#include "oracle/bound.h"
#include "oracle/random.h"

namespace tensorsift::oracle {
// Returns the offset under `stride` of each element of a tensor of shape `dim`,
// in row-major order. The first element has the offset `first`.
std::vector<int64_t> Offsets(const Dims& dim, const Dims& stride,
                             int64_t first = 0);

// Returns the offset under `stride` of the element at `index`.
int64_t OffsetOf(const Dims& index, const Dims& stride);

// Returns the elements of `from` that lie at `positions`.
Bounds Gather(const Bounds& from, const std::vector<int64_t>& positions);

// Returns, for each element of a tensor of shape `whole`, the row-major
// position of the element of shape `part` that is broadcast to it.
std::vector<int64_t> BroadcastIndices(const Dims& part, const Dims& whole);

// Returns, for each element of a tensor of shape `dim`, the row-major position
// of its block in a tensor of shape `blocks`. Each block has the shape `block`.
std::vector<int64_t> BlockIndices(const Dims& dim, const Dims& block,
                                  const Dims& blocks);

// Returns the numbers from 0 to count - 1 in an order that `stream` draws.
// Stored cases depend on that order, so std::shuffle cannot be used.
Dims RandomPermutation(int64_t count, SplitMix& stream);

// Returns the index on each axis of the element at a row-major `position`.
Dims Unravel(int64_t position, const Dims& dim);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_INDEXING_H_
