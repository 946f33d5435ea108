// Spreads an mma's matrices over the 32 lanes of a warp, as the PTX ISA
// specifies, and gathers the result. An image here is the bytes of a packed
// row-major matrix. Every node must be an mma that the ISA has.

#ifndef TENSORSIFT_ENGINE_MLIR_LANES_H_
#define TENSORSIFT_ENGINE_MLIR_LANES_H_

#include <string>
#include <vector>

#include "engine/ops/mma_instruction.h"

namespace tensorsift::mlir {

// Returns the row-major index in the matrix of each element that the lanes
// hold, lane after lane. A sparse A is indexed without the half of its elements
// that is dropped.
std::vector<int> LaneOrder(const Node& node, MmaPart part);

// Returns the fragments that the lanes hold of one operand, lane after lane.
// Lanes whose sparse metadata the selector should ignore get wrong indices on
// purpose, so that using them shows.
std::string Spread(const Node& node, MmaPart part, const std::string& image);

// Reassembles the result matrix D from the fragments of all lanes.
std::string Gather(const Node& node, const std::string& fragments);

}  // namespace tensorsift::mlir

#endif  // TENSORSIFT_ENGINE_MLIR_LANES_H_
