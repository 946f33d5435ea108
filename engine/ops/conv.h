// The tensors of a convolution, and the sliding window that convolution and
// pooling have in common.

#ifndef TENSORSIFT_ENGINE_OPS_CONV_H_
#define TENSORSIFT_ENGINE_OPS_CONV_H_

#include "engine/graph/family.h"

namespace tensorsift {

// The window attributes of a convolution or a pooling, with defaults filled in.
// Each has one entry for each spatial axis.
struct ConvWindow {
  Dims padding;
  Dims stride;
  Dims dilation;
  Dims post_padding;
};
ConvWindow WindowOf(const Node& node);

// The data, filter and result of the forward convolution. In dgrad `x` is the
// op's result, and in wgrad `w` is.
struct ConvParts {
  const Tensor& x;
  const Tensor& w;
  const Tensor& y;
};
ConvParts PartsOf(const Node& node);

// Checks that the padding, stride and dilation each have one entry, within
// range, for each spatial axis.
MaybeViolation CheckWindow(const Node& node);
// Checks that the window fits into padded `x`. `taps` has the window's size on
// each spatial axis.
MaybeViolation CheckWindowFits(const Node& node, const Tensor& x,
                               const Dims& taps);
// Returns the shape of the result: the batch size of `x`, `channels`, and then
// how many positions the window takes along each spatial axis of `x`.
Dims WindowedShape(const Node& node, const Tensor& x, int64_t channels,
                   const Dims& taps);

// Returns these traits together with those of a window's padding and stride.
std::vector<OpTrait> WithWindowTraits(std::vector<OpTrait> traits);
// The OpBinding::set_defaults and OpBinding::finish_import of an op with a
// window.
void SetWindowDefaults(const Node& node, Op& op);
void FinishWindowImport(const ImportedOp& imported);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_CONV_H_
