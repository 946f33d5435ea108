#include "fuzz/generate/layouts.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "fuzz/generate/policy.h"

namespace tensorsift {

namespace {

using policy::Oddity;

void Permute(Dice& dice, Tensor& tensor) {
  AxisOrder order = OrderOf(tensor);
  // One swap is the commonest accident: a transposed view.
  if (order.size() > 1 && dice.Chance(0.6)) {
    const int axis =
        dice.Chance(0.6) ? tensor.rank() - 2 : dice.Below(order.size() - 1);
    std::swap(order[axis], order[axis + 1]);
  } else {
    dice.Shuffle(order);
  }
  tensor.stride = PackedStrides(tensor.dim, order);
}

// As if the tensor were a slice of a larger one.
void Pad(Dice& dice, Tensor& tensor) {
  const AxisOrder order = OrderOf(tensor);
  const int padded = dice.Below(order.size());
  int64_t extent = 1;
  for (int i = tensor.rank() - 1; i >= 0; --i) {
    const int axis = order[i];
    if (i == padded || (i + 1 < tensor.rank() && dice.Chance(0.2))) {
      extent = dice.Chance(0.5) ? extent + dice.Between(1, 3)
                                : (extent / 8 + dice.Between(1, 2)) * 8;
    }
    tensor.stride[axis] = extent;
    extent *= tensor.dim[axis];
  }
}

void ScrambleUnitStrides(Dice& dice, Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dim[axis] == 1 && dice.Chance(0.7)) {
      tensor.stride[axis] =
          dice.Pick<int64_t>({0, 1, dice.Between(2, 64), SpanElements(tensor),
                              int64_t{1} << dice.Between(7, 33)});
    }
  }
}

void Apply(Oddity oddity, Dice& dice, Tensor& tensor) {
  if (tensor.output &&
      (oddity == Oddity::kZeroStride || oddity == Oddity::kOverlapping))
    oddity = Oddity::kPadded;
  int64_t& stride = dice.Among(tensor.stride);
  switch (oddity) {
    case Oddity::kPermuted:
      return Permute(dice, tensor);
    case Oddity::kPadded:
      return Pad(dice, tensor);
    case Oddity::kUnitStrides:
      return ScrambleUnitStrides(dice, tensor);
    case Oddity::kZeroStride:
      stride = 0;
      return;
    case Oddity::kOverlapping:
      stride = dice.Between(1, std::max<int64_t>(stride - 1, 1));
      return;
    case Oddity::kAlignment:
      tensor.alignment = std::max<int64_t>(ElementBytes(tensor.type),
                                           dice.Pick({1, 2, 4, 8, 32, 128}));
      return;
  }
}

}  // namespace

void MakeLayoutOdd(Dice& dice, Tensor& tensor) {
  do {
    Apply(dice.Draw(policy::kOddities), dice, tensor);
  } while (dice.Chance(policy::kSecondOddity));
}

}  // namespace tensorsift
