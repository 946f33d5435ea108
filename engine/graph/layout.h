// Where a tensor's elements lie in memory: orders of axes, strides, spans and
// overlap.

#ifndef TENSORSIFT_ENGINE_GRAPH_LAYOUT_H_
#define TENSORSIFT_ENGINE_GRAPH_LAYOUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace tensorsift {
// A tensor's axes, from the one with the largest stride to the one with the
// smallest.
using AxisOrder = std::vector<int>;

AxisOrder RowMajor(int rank);
// Returns row-major order with the last two axes swapped.
AxisOrder ColumnMajor(int rank);
// Returns the order in which axis 1 has the smallest stride, such as NHWC or
// NDHWC.
AxisOrder ChannelsLast(int rank);
// Returns the tensor's axes, sorted by descending stride.
AxisOrder OrderOf(const Tensor& tensor);

// Returns the strides of a tensor without gaps, in this order of axes or else
// row-major. Any dims are accepted: sizes below 1 count as 1, and overflow
// saturates.
Dims PackedStrides(const Dims& dim, const AxisOrder& order);
Dims PackedStrides(const Dims& dim);

// Returns the tensor with another size on one axis, packed in the order of axes
// that it had.
Tensor RepackedWithSize(Tensor tensor, int64_t axis, int64_t size);

// Whether each batch of the tensor starts at an offset of its own.
// engine/ops/ragged.h says what the strides mean then.
inline bool IsRagged(const Tensor& tensor) {
  return !tensor.ragged_offset.empty() && tensor.rank() == 4;
}

// ElementCount and the two spans saturate at INT64_MAX. They need positive
// dims, and the spans need one stride for each axis.
int64_t ElementCount(const Dims& dim);
// A span is the extent of memory from the first element to the last, gaps
// included.
int64_t SpanElements(const Tensor& tensor);
int64_t SpanBytes(const Tensor& tensor);

// A run of bytes in a tensor's buffer.
struct Piece {
  int64_t offset = 0;
  int64_t bytes = 0;
};
// Returns the runs of bytes that hold a valid tensor's elements, in address
// order. There is one run, the whole span, unless strides of 64 MiB or more
// split the tensor into a few distant parts.
std::vector<Piece> PiecesOf(const Tensor& tensor);

// Whether the tensor is packed in this order. Axes of size 1 are ignored.
bool IsPacked(const Tensor& tensor, const AxisOrder& order);

// Whether two elements of a tensor share an address.
struct Overlap {
  enum class Kind : uint8_t { kNone, kFound, kUndecided };
  Kind kind = Kind::kNone;
  // For kFound, the indices of two elements that share an address.
  Dims first;
  Dims second;
};

// Searches for two elements that share an address. The answer is exact, even
// for interleaved axes, or kUndecided if the search takes too many steps. The
// tensor's span must not overflow.
Overlap FindOverlap(const Tensor& tensor);

// Formats dims as in "[2, 3, 4]".
std::string ToString(const Dims& dims);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_LAYOUT_H_
