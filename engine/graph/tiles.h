// Tiled tensors, which are those that are vectorized or reordered. A tiled
// tensor is packed, and its strides give only the order of its axes. It spans
// the same memory as it would without tiles, but its elements are arranged
// differently there.

#ifndef TENSORSIFT_ENGINE_GRAPH_TILES_H_
#define TENSORSIFT_ENGINE_GRAPH_TILES_H_

#include "engine/graph/layout.h"
#include "engine/graph/violation.h"

namespace tensorsift {

inline bool IsTiled(const Tensor& tensor) {
  return tensor.vector_count != 1 || tensor.reordering != Reordering::kNone;
}

// Checks that a tiled tensor is packed and consists of whole tiles. The tensor
// must already meet the constraints on shapes and memory.
MaybeViolation CheckTiles(const Tensor& tensor);

// Returns a view of a valid tensor's memory that uses only strides, by
// splitting each tiled axis into two or three. Visiting the view row-major
// visits the elements of `tensor` with its axes in `order`.
Tensor Untiled(const Tensor& tensor, const AxisOrder& order);

// cuDNN counts a vectorized tensor's dims and strides in vectors, and a case
// counts them in elements. InVectors and InElements convert between the two,
// and return any other tensor unchanged.
Tensor InVectors(Tensor tensor);
Tensor InElements(Tensor tensor);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_TILES_H_
