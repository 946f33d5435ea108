// Sets up and launches the GPU reference's kernels for pointwise ops,
// resampling, block scaling and RoPE.

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "engine/ops/block_scale.h"
#include "engine/ops/conv.h"
#include "oracle/device/family.h"

namespace tensorsift::reference {

template <>
void EvaluateOnDevice<Family::kPointwise>(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  const Tensor& result = *node.out[0];
  PointwiseKernel kernel{.formula = {.compute = node.op->compute},
                         .gives_index = node.op->name == "gen_index",
                         .result = evaluation.To(&result)};
  std::array<Dims, 3> strides;
  strides.fill(Dims(result.rank()));
  if (kernel.gives_index) {
    strides[0][node.op->Get<int64_t>("axis", 0)] = 1;
  } else {
    kernel.formula = oracle::FormulaOf(node, evaluation.numerics);
  }
  for (int i = 0; i < kernel.formula.operands; ++i) {
    kernel.operands[i] = evaluation.Of(node.in[i]);
    strides[i] = DenseStrides(*node.in[i]);
  }
  kernel.walk = {result.dim, OrderOf(result), strides};
  evaluation.queue.Run(kernel, ElementCount(result.dim));
}

template <>
void EvaluateOnDevice<Family::kResample>(const DeviceEvaluation& evaluation) {
  using Padding = PoolingKernel::Padding;
  const Node& node = evaluation.node;
  const Tensor& x = *node.in[0];
  const Tensor& y = *node.out[0];
  if (node.op->name != "resample") {
    Dims image = DenseStrides(x);
    const std::array stride = {std::exchange(image[2], 0),
                               std::exchange(image[3], 0)};
    return evaluation.queue.Run(
        UpsamplingKernel{
            evaluation.Of(&x),
            {y.dim, OrderOf(y), {image, UnitStride(4, 2), UnitStride(4, 3)}},
            {x.dim[2], x.dim[3]},
            stride,
            node.op->name == "upsample_nearest",
            node.op->compute,
            evaluation.To(&y)},
        ElementCount(y.dim));
  }
  const Tensor* index = node.Result("index");
  const ConvWindow window = WindowOf(node);
  const Dims taps = node.op->Get("window", Dims());
  const auto mode = node.op->Get<std::string>("mode", "");
  const auto padding = node.op->Get<std::string>("padding_mode", "zero");
  PoolingKernel kernel{.x = evaluation.Of(&x),
                       .rank = x.rank() - 2,
                       .taps = ElementCount(taps),
                       .is_max = mode == "maxpool",
                       .compute = node.op->compute,
                       .y_type = y.type,
                       .y = evaluation.To(&y),
                       .index = evaluation.To(index)};
  if (mode == "avgpool_exclude_padding" ||
      (kernel.is_max && padding == "neg_inf")) {
    kernel.padding = Padding::kLeftOut;
  } else if (padding != "zero") {
    kernel.padding =
        padding == "edge_val" ? Padding::kEdge : Padding::kUndefined;
  }
  std::array<Dims, 2 + PoolingKernel::kAxes> strides = {
      DenseStrides(x), DenseStrides(index != nullptr ? *index : y)};
  for (int i = 0; i < PoolingKernel::kAxes; ++i)
    strides[2 + i] = UnitStride(x.rank(), 2 + i);
  for (int i = 0; i < kernel.rank; ++i)
    kernel.axes[i] = {x.dim[2 + i], std::exchange(strides[0][2 + i], 0),
                      taps[i], window.stride[i], window.padding[i]};
  kernel.walk = {y.dim, OrderOf(y), strides};
  evaluation.queue.Run(kernel, ElementCount(y.dim));
}

template <>
void EvaluateOnDevice<Family::kBlockScale>(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  const bool quantizes = node.in.size() == 1;
  const Tensor& x = *node.in[0];
  const Tensor& y = *node.out[0];
  const Tensor& scales = quantizes ? *node.out[1] : *node.in[1];
  BlockScaleKernel kernel{
      .rank = x.rank(),
      .x = evaluation.Of(&x),
      .given_scales = evaluation.Of(quantizes ? nullptr : &scales),
      .compute = node.op->compute,
      .relative_error = oracle::DequantizeRelativeError(node),
      .y_type = y.type,
      .scale_type = scales.type,
      .y = evaluation.To(&y),
      .scales = evaluation.To(quantizes ? &scales : nullptr)};
  for (int axis = 0; axis < x.rank(); ++axis) {
    kernel.axes[axis] = {x.dim[axis],
                         std::min(BlockOf(node)[axis], x.dim[axis]),
                         DenseStrides(x)[axis], DenseStrides(y)[axis],
                         DenseStrides(scales)[axis]};
    kernel.block_elements *= kernel.axes[axis].block;
  }
  evaluation.queue.Run(kernel, ElementCount(scales.dim));
}

template <>
void EvaluateOnDevice<Family::kRope>(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  const Tensor& y = *node.out[0];
  const Tensor& angles = *node.in[1];
  Dims rows = DenseStrides(*node.in[0]);
  const int64_t column = std::exchange(rows[3], 0);
  evaluation.queue.Run(
      RopeKernel{
          oracle::Rotation(*node.op),
          evaluation.Of(node.in[0]),
          evaluation.Of(&angles),
          {y.dim,
           OrderOf(y),
           {rows, Dims{0, 0, DenseStrides(angles)[0], 0}, UnitStride(4, 3)}},
          column,
          DenseStrides(angles)[3],
          y.dim[3] - angles.dim[3],
          angles.dim[3] / 2,
          evaluation.To(&y)},
      ElementCount(y.dim));
}

}  // namespace tensorsift::reference
