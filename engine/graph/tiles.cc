// Checks vectorized and reordered tensors, and expresses their layouts with
// ordinary strides.

#include "engine/graph/tiles.h"

#include <utility>
#include <vector>

#include "engine/graph/validator.h"

namespace tensorsift {
namespace {

// An F8_128x4 tile holds 128 rows of 4 scales, stored as 32 lines of 16 bytes.
// Line i holds the rows i, i + 32, i + 64 and i + 96.
constexpr int64_t kTileRows = 128;
constexpr int64_t kTileColumns = 4;
constexpr int64_t kTileLines = 32;

// The size and stride of each part that an axis splits into, the outermost
// first.
using SubAxes = std::vector<std::pair<int64_t, int64_t>>;

SubAxes SubAxesOf(const Tensor& tensor, int axis) {
  const int64_t size = tensor.dim[axis];
  if (const int64_t count = tensor.vector_count; count != 1) {
    const int64_t stride = InVectors(tensor).stride[axis] * count;
    if (axis != tensor.vector_axis) return {{size, stride}};
    return {{size / count, stride}, {count, 1}};
  }
  if (tensor.reordering == Reordering::kNone || axis < tensor.rank() - 2)
    return {{size, tensor.stride[axis]}};
  if (tensor.stride[axis] == 1)
    return {{size / kTileColumns, kTileRows * kTileColumns}, {kTileColumns, 1}};
  return {{size / kTileRows, kTileRows * tensor.stride[axis]},
          {kTileRows / kTileLines, kTileColumns},
          {kTileLines, kTileRows / kTileLines * kTileColumns}};
}

bool HasVectorAxis(const Tensor& tensor) {
  return tensor.vector_count > 1 && tensor.vector_axis >= 0 &&
         tensor.vector_axis < tensor.rank() &&
         tensor.stride.size() == tensor.dim.size();
}

bool FillsTiles(const Tensor& tensor) {
  if (tensor.rank() < 2 || tensor.rank() + 3 > kMaxRank) return false;
  int rows = tensor.rank() - 2;
  int columns = rows + 1;
  if (tensor.stride[rows] == 1) std::swap(rows, columns);
  return tensor.stride[columns] == 1 &&
         tensor.stride[rows] == tensor.dim[columns] &&
         tensor.dim[rows] % kTileRows == 0 &&
         tensor.dim[columns] % kTileColumns == 0;
}

}  // namespace

MaybeViolation CheckTiles(const Tensor& tensor) {
  if (!IsTiled(tensor)) return std::nullopt;
  const bool is_vectorized = tensor.vector_count != 1;
  if (!IsPacked(tensor, OrderOf(tensor)) || !tensor.ragged_offset.empty() ||
      tensor.by_value ||
      (is_vectorized && tensor.reordering != Reordering::kNone))
    return ViolatesInvisibly(
        Constraint::kStride, "tensor '", tensor.name,
        "' is vectorized or reordered, so it must be packed, and not both");
  if (is_vectorized &&
      (!HasVectorAxis(tensor) || tensor.rank() == kMaxRank ||
       tensor.dim[tensor.vector_axis] % tensor.vector_count != 0))
    return ViolatesInvisibly(
        Constraint::kDimension, "axis ", tensor.vector_axis, " of tensor '",
        tensor.name, "' is not made of vectors of ", tensor.vector_count);
  if (!is_vectorized && !FillsTiles(tensor))
    return ViolatesInvisibly(
        Constraint::kDimension, "the last two axes of tensor '", tensor.name,
        "' are not made of tiles of 128 rows and 4 adjacent columns");
  return std::nullopt;
}

Tensor Untiled(const Tensor& tensor, const AxisOrder& order) {
  Tensor view{.name = tensor.name, .type = tensor.type};
  for (int axis : order) {
    for (const auto& [size, stride] : SubAxesOf(tensor, axis)) {
      view.dim.push_back(size);
      view.stride.push_back(stride);
    }
  }
  return view;
}

Tensor InVectors(Tensor tensor) {
  if (!HasVectorAxis(tensor)) return tensor;
  return RepackedWithSize(tensor, tensor.vector_axis,
                          tensor.dim[tensor.vector_axis] / tensor.vector_count);
}

Tensor InElements(Tensor tensor) {
  if (!HasVectorAxis(tensor) || tensor.dim[tensor.vector_axis] < 1)
    return tensor;
  return RepackedWithSize(
      tensor, tensor.vector_axis,
      ElementCount({tensor.dim[tensor.vector_axis], tensor.vector_count}));
}

}  // namespace tensorsift
