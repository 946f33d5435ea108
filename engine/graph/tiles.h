// Tensors that are vectorized or reordered. Such a tensor is packed, and its
// strides say only which axis is slower than which. So it spans what it would
// without tiles, and differs in where each element lies.

#ifndef TENSORSIFT_ENGINE_GRAPH_TILES_H_
#define TENSORSIFT_ENGINE_GRAPH_TILES_H_

#include "engine/graph/layout.h"
#include "engine/graph/violation.h"

namespace tensorsift {

inline bool IsTiled(const Tensor& tensor) {
  return tensor.vector_count != 1 || tensor.reordering != Reordering::kNone;
}

// Needs the tensor to have passed the rules of shapes and memory.
MaybeViolation CheckTiles(const Tensor& tensor);

// The same memory by plain strides, with each tiled axis split in two or three.
// Its elements, row-major, are those of a valid `tensor` in this order of axes.
Tensor Untiled(const Tensor& tensor, const AxisOrder& order);

// cuDNN counts a vectorized tensor's dims and strides in vectors. These two go
// to that and back, and take any tensor.
Tensor InVectors(Tensor tensor);
Tensor InElements(Tensor tensor);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_TILES_H_
