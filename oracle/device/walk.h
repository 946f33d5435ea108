// Index arithmetic for the GPU reference. A kernel's work is a range of
// numbered items, and these types map an item's number to offsets in tensors.

#ifndef TENSORSIFT_ORACLE_DEVICE_WALK_H_
#define TENSORSIFT_ORACLE_DEVICE_WALK_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/graph/layout.h"
#include "engine/graph/validator.h"

namespace tensorsift::reference {

inline constexpr int kBlockThreads = 256;

// The items that one thread processes: first, first + step and so on, below
// `count`.
struct Items {
  struct Iterator {
    int64_t item;
    int64_t step;

    int64_t operator*() const { return item; }
    void operator++() { item += step; }
    bool operator!=(int64_t past) const { return item < past; }
  };

  int64_t first;
  int64_t step;
  int64_t count;

  Iterator begin() const { return {first, step}; }
  int64_t end() const { return count; }
};

// Returns index % size, and divides `index` by `size`. Both must be
// non-negative, as it uses unsigned division, which is faster on the GPU.
inline int64_t TakeDigit(int64_t& index, int64_t size) {
  const auto rest = static_cast<int64_t>(static_cast<uint64_t>(index) /
                                         static_cast<uint64_t>(size));
  const int64_t digit = index - rest * size;
  index = rest;
  return digit;
}

// Maps the number of an element of a shape to its offsets in N tensors. The
// elements are numbered with the axes in `order`, and each tensor has its own
// strides. Axes that are contiguous in all tensors are merged, to save
// divisions.
template <size_t N>
class Walk {
 public:
  using Offsets = std::array<int64_t, N>;

  Walk() = default;
  Walk(const Dims& dim, const AxisOrder& order,
       const std::array<Dims, N>& strides) {
    for (size_t i = order.size(); i-- > 0;) {
      Axis axis{dim[order[i]]};
      if (axis.size == 1) continue;
      bool continues = rank_ > 0;
      for (size_t n = 0; n < N; ++n) {
        axis.stride[n] = strides[n][order[i]];
        continues = continues && axis.stride[n] == axes_[rank_ - 1].stride[n] *
                                                       axes_[rank_ - 1].size;
      }
      if (continues) {
        axes_[rank_ - 1].size *= axis.size;
      } else {
        axes_[rank_++] = axis;
      }
    }
  }

  Offsets operator()(int64_t index) const {
    Offsets offsets{};
    for (int axis = 0; axis < rank_; ++axis) {
      const int64_t digit =
          axis + 1 == rank_ ? index : TakeDigit(index, axes_[axis].size);
      for (size_t n = 0; n < N; ++n)
        offsets[n] += digit * axes_[axis].stride[n];
    }
    return offsets;
  }

 private:
  struct Axis {
    int64_t size;
    Offsets stride;
  };

  int rank_ = 0;
  std::array<Axis, kMaxRank> axes_{};  // The fastest-varying axis comes first.
};

// Returns the strides with which a Walk's offset is the index on `axis`.
inline Dims UnitStride(int rank, int axis) {
  Dims stride(rank);
  if (axis < rank) stride[axis] = 1;
  return stride;
}

// Returns `stride` with 0 on each axis where `dim` is 1, so that the tensor is
// broadcast along those axes.
inline Dims Broadcast(const Dims& dim, Dims stride) {
  for (size_t axis = 0; axis < dim.size(); ++axis) {
    if (dim[axis] == 1) stride[axis] = 0;
  }
  return stride;
}

// Returns the strides of the reference's own array for `tensor`. That array has
// no gaps, and its axes are in the order of the tensor's strides.
inline Dims DenseStrides(const Tensor& tensor) {
  return Broadcast(tensor.dim, PackedStrides(tensor.dim, OrderOf(tensor)));
}
inline Dims RowMajorStrides(const Dims& dim) {
  return Broadcast(dim, PackedStrides(dim));
}

// These two map an element's row-major position to its index in the reference's
// dense array, and that index back to the position.
inline Walk<1> DenseOfPosition(const Tensor& tensor) {
  return {tensor.dim, RowMajor(tensor.rank()), {DenseStrides(tensor)}};
}
inline Walk<1> PositionOfDense(const Tensor& tensor) {
  return {tensor.dim, OrderOf(tensor), {RowMajorStrides(tensor.dim)}};
}

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_WALK_H_
