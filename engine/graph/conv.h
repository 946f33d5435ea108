#ifndef TENSORSIFT_ENGINE_GRAPH_CONV_H_
#define TENSORSIFT_ENGINE_GRAPH_CONV_H_

#include "engine/graph/graph.h"
#include "engine/graph/op_spec.h"

namespace tensorsift {
// A convolution's attributes, one entry a spatial axis, defaults filled in.
struct ConvWindow {
  Dims padding;
  Dims stride;
  Dims dilation;
};

ConvWindow WindowOf(const Node& node);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CONV_H_
