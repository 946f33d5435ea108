#ifndef TENSORSIFT_ENGINE_OPS_CONV_H_
#define TENSORSIFT_ENGINE_OPS_CONV_H_

#include "engine/ops/family.h"

namespace tensorsift {

// The attributes of a convolution or a resampling, one entry a spatial axis,
// defaults filled in.
struct ConvWindow {
  Dims padding;
  Dims stride;
  Dims dilation;
  Dims post_padding;
};
ConvWindow WindowOf(const Node& node);

// The three tensors of fprop, whichever of them the op computes.
struct ConvParts {
  const Tensor& x;
  const Tensor& w;
  const Tensor& y;
};
ConvParts PartsOf(const Node& node);

// Rules that resampling shares. `taps` has the window's size on each spatial
// axis.
MaybeViolation CheckWindow(const Node& node);
MaybeViolation CheckWindowFits(const Node& node, const Tensor& x,
                               const Dims& taps);
// How many places the window has along each spatial axis of `x`.
Dims WindowPositions(const Node& node, const Tensor& x, const Dims& taps);

// The traits of a window, and then these.
std::vector<OpTrait> WithWindowTraits(std::vector<OpTrait> traits);
// For the binding of an op with a window.
void SetWindowDefaults(const Node& node, Op& op);
void FinishWindowImport(const ImportedOp& imported);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_CONV_H_
