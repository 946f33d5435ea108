#ifndef TENSORSIFT_ENGINE_GRAPH_CONV_H_
#define TENSORSIFT_ENGINE_GRAPH_CONV_H_

#include "engine/graph/op_spec.h"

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

// The image, the filter and the result of the forward pass, whichever of them
// the op computes.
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
Dims WindowPlaces(const Node& node, const Tensor& x, const Dims& taps);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CONV_H_
