// Facts about where a tensor's elements lie in memory.

#ifndef TENSORSIFT_ENGINE_GRAPH_LAYOUT_H_
#define TENSORSIFT_ENGINE_GRAPH_LAYOUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace tensorsift {
// Axes from the slowest to the fastest.
using AxisOrder = std::vector<int>;

AxisOrder RowMajor(int rank);
// The last two axes swapped.
AxisOrder ColumnMajor(int rank);
// Axis 1 fastest: NHWC and its kin.
AxisOrder ChannelsLast(int rank);
// The order of the tensor's own strides.
AxisOrder OrderOf(const Tensor& tensor);

// Takes any dims: sizes below 1 count as 1, and overflow saturates.
Dims PackedStrides(const Dims& dim, const AxisOrder& order);
Dims PackedStrides(const Dims& dim);

// Returns the tensor with another size on one axis, packed in the order of axes
// that it had.
Tensor RepackedWithSize(Tensor tensor, int64_t axis, int64_t size);

// engine/ops/ragged.h says what the strides of such a tensor mean.
inline bool IsRagged(const Tensor& tensor) {
  return !tensor.ragged_offset.empty() && tensor.rank() == 4;
}

// These saturate at INT64_MAX, and need positive dims and one stride an axis.
int64_t ElementCount(const Dims& dim);
// From the first element to the last, gaps included.
int64_t SpanElements(const Tensor& tensor);
int64_t SpanBytes(const Tensor& tensor);

// A run of bytes in a tensor's buffer.
struct Piece {
  int64_t offset = 0;
  int64_t bytes = 0;
};
// The runs that hold its elements, in order. That is the whole span, unless a
// few strides set parts of the tensor 64 MiB or more apart. Needs a valid
// tensor.
std::vector<Piece> PiecesOf(const Tensor& tensor);

// Whether the tensor is packed in this order. Axes of size 1 are ignored.
bool IsPacked(const Tensor& tensor, const AxisOrder& order);

struct Overlap {
  enum class Kind : uint8_t { kNone, kFound, kUndecided };
  Kind kind = Kind::kNone;
  // Two indices with one address, when found.
  Dims first;
  Dims second;
};

// Exact, interleaved axes included, unless the search outgrows its budget.
// Needs a span that does not overflow.
Overlap FindOverlap(const Tensor& tensor);

// "[2, 3, 4]"
std::string ToString(const Dims& dims);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_LAYOUT_H_
