// Implements the helpers that the GPU reference's op families share:
// downloading a box of a tensor, marking a tensor as absent, and describing a
// reduction's shape.

#include "oracle/device/family.h"

#include <algorithm>
#include <span>

namespace tensorsift::reference {

oracle::Bounds ReadBox(Queue& queue, const DeviceArray& store,
                       const Tensor& tensor, const oracle::Box& box) {
  const Dims stride = DenseStrides(tensor);
  const int64_t count = ElementCount(box.size);
  GatherKernel gather{.from = store,
                      .walk = {box.size, RowMajor(tensor.rank()), {stride}},
                      .to = queue.scratch<oracle::Bound>()};
  for (int axis = 0; axis < tensor.rank(); ++axis)
    gather.first += box.first[axis] * stride[axis];
  oracle::Bounds bounds(count);
  constexpr int64_t kAtOnce = Queue::kScratchBytes / sizeof(oracle::Bound);
  for (; gather.first_item < count; gather.first_item += kAtOnce) {
    const int64_t some = std::min(kAtOnce, count - gather.first_item);
    queue.Run(gather, some);
    queue.Download(gather.to,
                   std::span(bounds).subspan(gather.first_item, some));
  }
  return bounds;
}

void MarkAbsent(Queue& queue, const ResultWriter& to, const Tensor& tensor) {
  const int64_t count = ElementCount(tensor.dim);
  queue.Run(CopyKernel{.to = to, .to_walk = {{count}, {0}, {Dims{1}}}}, count);
}

FoldShape::FoldShape(const Tensor& x, const Dims& kept) : folded(x.dim) {
  for (int axis : OrderOf(x)) {
    folded[axis] /= kept[axis];
    if (x.dim[axis] > 1) terms_are_adjacent = kept[axis] == 1;
  }
}

}  // namespace tensorsift::reference
