// The block size of the ops that quantize and dequantize with block scales.

#ifndef TENSORSIFT_ENGINE_OPS_BLOCK_SCALE_H_
#define TENSORSIFT_ENGINE_OPS_BLOCK_SCALE_H_

#include "engine/graph/op_spec.h"

namespace tensorsift {

// Returns how many elements share a scale along each axis of the first input.
// The node must be valid.
Dims BlockOf(const Node& node);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_BLOCK_SCALE_H_
