// Builds the tables of offsets through which the Eigen oracle reads strided and
// broadcast tensors.

#include "oracle/indexing.h"

#include <cstddef>
#include <numeric>
#include <utility>

#include "engine/graph/layout.h"

namespace tensorsift::oracle {
std::vector<int64_t> Offsets(const Dims& dim, const Dims& stride,
                             int64_t first) {
  std::vector<int64_t> offsets(ElementCount(dim), first);
  int64_t filled = 1;
  for (size_t axis = dim.size(); axis-- > 0; filled *= dim[axis]) {
    for (int64_t i = filled; i < filled * dim[axis]; ++i)
      offsets[i] = offsets[i - filled] + stride[axis];
  }
  return offsets;
}

int64_t OffsetOf(const Dims& index, const Dims& stride) {
  return std::inner_product(index.begin(), index.end(), stride.begin(),
                            int64_t{0});
}

Bounds Gather(const Bounds& from, const std::vector<int64_t>& positions) {
  Bounds gathered;
  gathered.reserve(positions.size());
  for (int64_t position : positions) gathered.push_back(from[position]);
  return gathered;
}

std::vector<int64_t> BroadcastIndices(const Dims& part, const Dims& whole) {
  Dims stride = PackedStrides(part);
  for (size_t axis = 0; axis < part.size(); ++axis) {
    if (part[axis] == 1) stride[axis] = 0;
  }
  return Offsets(whole, stride);
}

std::vector<int64_t> BlockIndices(const Dims& dim, const Dims& block,
                                  const Dims& blocks) {
  std::vector<int64_t> positions(ElementCount(dim));
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    const Dims index = Unravel(i, dim);
    for (size_t axis = 0; axis < dim.size(); ++axis)
      positions[i] = positions[i] * blocks[axis] + index[axis] / block[axis];
  }
  return positions;
}

Dims RandomPermutation(int64_t count, SplitMix& stream) {
  Dims order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = count; i > 1; --i)
    std::swap(order[i - 1], order[stream.Below(i)]);
  return order;
}

Dims Unravel(int64_t position, const Dims& dim) {
  Dims index(dim.size());
  for (size_t axis = dim.size(); axis-- > 0; position /= dim[axis])
    index[axis] = position % dim[axis];
  return index;
}

}  // namespace tensorsift::oracle
