// The ways in which a packed layout is made odd, and how often each is chosen.

#include <algorithm>

#include "engine/graph/layout.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/variations.h"

namespace tensorsift::generate {

namespace {

// One way to change a layout. The last parameter is a random axis, for the ways
// that change only one stride.
using LayoutChange = void (*)(Rng&, Tensor&, int);

void Permute(Rng& rng, Tensor& tensor, int /*axis*/) {
  AxisOrder order = OrderOf(tensor);
  // Swapping two adjacent axes is favoured, because a transposed view is the
  // commonest permuted layout in practice.
  if (order.size() > 1 && rng.Chance(0.6)) {
    const int axis =
        rng.Chance(0.6) ? tensor.rank() - 2 : rng.Below(order.size() - 1);
    std::swap(order[axis], order[axis + 1]);
  } else {
    rng.Shuffle(order);
  }
  tensor.stride = PackedStrides(tensor.dim, order);
}

// Puts the channels first if they were last, and otherwise last.
void MoveChannels(Rng& /*rng*/, Tensor& tensor, int /*axis*/) {
  const AxisOrder last = ChannelsLast(tensor.rank());
  tensor.stride = PackedStrides(
      tensor.dim, IsPacked(tensor, last) ? RowMajor(tensor.rank()) : last);
}

// Leaves gaps in the tensor, as if it were a slice of a larger one.
void Pad(Rng& rng, Tensor& tensor, int /*axis*/) {
  const AxisOrder order = OrderOf(tensor);
  const int padded = rng.Below(order.size());
  int64_t extent = 1;
  for (int i = tensor.rank() - 1; i >= 0; --i) {
    const int axis = order[i];
    if (i == padded || (i + 1 < tensor.rank() && rng.Chance(0.2))) {
      extent = rng.Draw<int64_t>({{4, extent + rng.Between(1, 3)},
                                  {4, (extent / 8 + rng.Between(1, 2)) * 8},
                                  {1, extent * rng.Between(2, 4)},
                                  {1, extent + DrawAnySize(rng, 1024)}});
    }
    tensor.stride[axis] = extent;
    extent *= tensor.dim[axis];
  }
}

// Gives arbitrary strides to axes of size 1, whose strides should not matter.
void ScrambleUnitStrides(Rng& rng, Tensor& tensor, int /*axis*/) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dim[axis] == 1 && rng.Chance(0.7)) {
      tensor.stride[axis] =
          rng.Pick<int64_t>({0, 1, rng.Between(2, 64), SpanElements(tensor),
                             int64_t{1} << rng.Between(7, 33)});
    }
  }
}

void ZeroStride(Rng& /*rng*/, Tensor& tensor, int axis) {
  tensor.stride[axis] = 0;
}

// Shortens a stride, so that elements overlap.
void ShortenStride(Rng& rng, Tensor& tensor, int axis) {
  int64_t& stride = tensor.stride[axis];
  stride = rng.Between(1, std::max<int64_t>(stride - 1, 1));
}

void Realign(Rng& rng, Tensor& tensor, int /*axis*/) {
  tensor.alignment =
      std::max<int64_t>(ElementBytes(tensor.type),
                        rng.Pick({1, 2, 4, 8, 32, 32 << rng.Below(4)}));
}

}  // namespace

void MakeLayoutOdd(Rng& rng, Tensor& tensor) {
  do {
    const auto change =
        rng.Draw<LayoutChange>({{3.5, Permute},
                                {1, tensor.rank() > 3 ? MoveChannels : Permute},
                                {4, Pad},
                                {1, tensor.output ? Pad : ZeroStride},
                                {1, tensor.output ? Pad : ShortenStride},
                                {2, ScrambleUnitStrides},
                                {1.3, Realign}});
    change(rng, tensor, rng.Below(tensor.stride.size()));
  } while (rng.Chance(0.15));
}

}  // namespace tensorsift::generate
