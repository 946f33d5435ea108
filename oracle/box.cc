// Combines boxes of a tensor, and lists the positions of their elements.

#include "oracle/box.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "oracle/indexing.h"

namespace tensorsift::oracle {

void Box::Follow(const Box& frame, size_t axes) {
  for (size_t axis = 0; axis < axes; ++axis) {
    if (size[axis] > 1) CopyAxis(axis, frame, axis);
  }
}

bool Box::Contains(const Box& other) const {
  Box both = *this;
  both.Add(other);
  return both == *this;
}

void Box::Add(const Box& other) {
  for (size_t axis = 0; axis < size.size(); ++axis)
    Set(axis, std::min(first[axis], other.first[axis]),
        std::max(end(axis), other.end(axis)));
}

std::vector<int64_t> Box::PositionsIn(const Box& outer) const {
  const Dims stride = PackedStrides(outer.size);
  return Offsets(size, stride,
                 OffsetOf(first, stride) - OffsetOf(outer.first, stride));
}

}  // namespace tensorsift::oracle
