// Computes strides, spans and orders of axes, and searches for elements that
// share an address.

#include "engine/graph/layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace tensorsift {
namespace {

int64_t SaturatingMultiply(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t SaturatingAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

// Searches for a nonzero difference between two indices whose dot product with
// the strides is zero. Those two elements share an address.
class OverlapSearch {
 public:
  explicit OverlapSearch(const Tensor& tensor)
      : tensor_(tensor), axes_(OrderOf(tensor)), step_(tensor.dim.size()) {
    std::erase_if(axes_, [&](int axis) { return tensor.dim[axis] == 1; });
    reach_.resize(axes_.size() + 1);
    for (size_t i = axes_.size(); i-- > 0;) {
      reach_[i] =
          reach_[i + 1] + (tensor.dim[axes_[i]] - 1) * tensor.stride[axes_[i]];
    }
  }

  Overlap Run() {
    if (!Search(0, 0, false))
      return {budget_ > 0 ? Overlap::Kind::kNone : Overlap::Kind::kUndecided};
    Overlap overlap{Overlap::Kind::kFound};
    for (int64_t step : step_) {
      overlap.first.push_back(std::max<int64_t>(-step, 0));
      overlap.second.push_back(std::max<int64_t>(step, 0));
    }
    return overlap;
  }

 private:
  bool Search(size_t depth, int64_t offset, bool moved) {
    if (depth == axes_.size()) return moved && offset == 0;
    const int axis = axes_[depth];
    const int64_t stride = tensor_.stride[axis];
    if (stride == 0 && !moved) {
      step_[axis] = 1;
      return true;
    }
    // Try only those steps along this axis that the axes with smaller strides
    // can still cancel. By symmetry, the first nonzero step can be taken as
    // positive.
    int64_t low = 0;
    int64_t high = 0;
    if (stride != 0) {
      const int64_t rest = reach_[depth + 1];
      const int64_t last = tensor_.dim[axis] - 1;
      low = std::max(moved ? -last : 0, (-rest - offset) / stride);
      high = std::min(last, (rest - offset) / stride);
    }
    for (int64_t step = low; step <= high && budget_-- > 0; ++step) {
      step_[axis] = step;
      if (Search(depth + 1, offset + step * stride, moved || step != 0))
        return true;
    }
    step_[axis] = 0;
    return false;
  }

  const Tensor& tensor_;
  AxisOrder axes_;
  Dims step_;
  // For each depth, the largest offset that the axes from that depth on can
  // add.
  Dims reach_;
  int64_t budget_ = 1 << 22;
};

}  // namespace

AxisOrder RowMajor(int rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder ColumnMajor(int rank) {
  AxisOrder order = RowMajor(rank);
  if (rank >= 2) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

AxisOrder ChannelsLast(int rank) {
  AxisOrder order = RowMajor(rank);
  if (rank >= 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

AxisOrder OrderOf(const Tensor& tensor) {
  AxisOrder order = RowMajor(tensor.rank());
  // If two axes have the same stride, one of size 1 goes inside the other, as
  // in a packed layout.
  std::ranges::sort(order, std::greater<>(), [&](int axis) {
    return std::tuple(tensor.stride[axis], tensor.dim[axis] > 1, -axis);
  });
  return order;
}

Dims PackedStrides(const Dims& dim, const AxisOrder& order) {
  Dims stride(dim.size());
  int64_t next = 1;
  for (size_t i = order.size(); i-- > 0;) {
    stride[order[i]] = next;
    next = SaturatingMultiply(next, std::max<int64_t>(dim[order[i]], 1));
  }
  return stride;
}

Dims PackedStrides(const Dims& dim) {
  return PackedStrides(dim, RowMajor(static_cast<int>(dim.size())));
}

Tensor RepackedWithSize(Tensor tensor, int64_t axis, int64_t size) {
  const AxisOrder order = OrderOf(tensor);
  tensor.dim[axis] = size;
  tensor.stride = PackedStrides(tensor.dim, order);
  return tensor;
}

int64_t ElementCount(const Dims& dim) {
  return std::accumulate(dim.begin(), dim.end(), int64_t{1},
                         SaturatingMultiply);
}

int64_t SpanElements(const Tensor& tensor) {
  int64_t span = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    int64_t stride = tensor.stride[axis];
    if (axis == 0 && IsRagged(tensor))
      stride =
          std::max(stride, SaturatingMultiply(tensor.dim[2], tensor.stride[2]));
    span =
        SaturatingAdd(span, SaturatingMultiply(tensor.dim[axis] - 1, stride));
  }
  return span;
}

int64_t SpanBytes(const Tensor& tensor) {
  const int64_t bits =
      SaturatingAdd(SaturatingMultiply(SpanElements(tensor),
                                       FormatOf(tensor.type).storage_bits),
                    7);
  return bits == INT64_MAX ? bits : bits / 8;
}

std::vector<Piece> PiecesOf(const Tensor& tensor) {
  constexpr int64_t kFarBytes = int64_t{1} << 26;
  constexpr size_t kMaxPieces = 64;
  std::vector<Piece> whole = {{0, SpanBytes(tensor)}};
  if (whole[0].bytes <= kFarBytes || !tensor.ragged_offset.empty() ||
      FormatOf(tensor.type).storage_bits < 8)
    return whole;
  Tensor near{.type = tensor.type, .dim = tensor.dim, .stride = tensor.stride};
  Dims starts = {0};
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t step =
        SaturatingMultiply(tensor.stride[axis], ElementBytes(tensor.type));
    if (step < kFarBytes) continue;
    near.dim[axis] = 1;
    for (size_t i = 0, count = starts.size();
         i < count * (tensor.dim[axis] - 1); ++i) {
      if (starts.size() == kMaxPieces) return whole;
      starts.push_back(starts[i] + step);
    }
  }
  std::ranges::sort(starts);
  std::vector<Piece> pieces;
  for (int64_t start : starts) {
    // Each piece is mapped on pages of its own, so parts that lie close
    // together are merged.
    if (pieces.empty() ||
        start - pieces.back().offset - pieces.back().bytes > kFarBytes / 4)
      pieces.push_back({start, 0});
    pieces.back().bytes = start + SpanBytes(near) - pieces.back().offset;
  }
  return pieces;
}

bool IsPacked(const Tensor& tensor, const AxisOrder& order) {
  const Dims packed = PackedStrides(tensor.dim, order);
  return std::ranges::all_of(order, [&](int axis) {
    return tensor.dim[axis] == 1 || tensor.stride[axis] == packed[axis];
  });
}

Overlap FindOverlap(const Tensor& tensor) {
  if (!IsRagged(tensor)) return OverlapSearch(tensor).Run();
  // Only one batch is searched, because the ragged offsets keep the batches
  // apart. They also keep a head's rows from reaching the next head's.
  Tensor batch{.dim = tensor.dim, .stride = tensor.stride};
  batch.dim[0] = 1;
  if (batch.dim[1] > 1 && batch.stride[2] > 0 &&
      batch.stride[1] >= batch.stride[2])
    batch.dim[2] = std::min(batch.dim[2], batch.stride[1] / batch.stride[2]);
  return OverlapSearch(batch).Run();
}

std::string ToString(const Dims& dims) {
  return absl::StrCat("[", absl::StrJoin(dims, ", "), "]");
}

}  // namespace tensorsift
