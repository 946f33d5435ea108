// The GPU reference for convolutions. It describes fprop, dgrad and wgrad as
// matrix products whose first operand is read through a sliding window.

#include "engine/ops/conv.h"

#include "oracle/device/product.h"

namespace tensorsift::reference {

namespace {

// Adds the axes of the pixels and the filter taps to `product`. Its first
// operand is the image that the window slides over: dy in dgrad, otherwise x.
void AddSpatialAxes(const Node& node, Contraction& product) {
  const auto [x, w, y] = PartsOf(node);
  const bool dgrad = &x == node.out[0];
  const Tensor& image = dgrad ? y : x;
  const ConvWindow window = WindowOf(node);
  const bool flip = node.op->Get("flip", false);
  uint64_t remainder_weight = 1;
  product.a().is_image = true;
  for (int16_t i = 0; i + 2 < x.rank(); ++i) {
    const int axis = i + 2;
    const int64_t step = window.stride[i];
    const int64_t dilation = window.dilation[i];
    product.a().pixels[i] = image.dim[axis];
    Contraction::Axis taps{.size = w.dim[axis],
                           .stride = DenseStrides(image)[axis],
                           .spatial = i,
                           .scale = flip ? -dilation : dilation,
                           .shift = flip ? (w.dim[axis] - 1) * dilation : 0};
    Contraction::Axis pixels{.size = y.dim[axis],
                             .stride = taps.stride,
                             .spatial = i,
                             .scale = step,
                             .shift = -window.padding[i]};
    if (dgrad) {
      // In dgrad a tap reads pixel (pixel of x + padding - the tap's offset) /
      // step of dy, and contributes only if that division leaves no remainder.
      pixels = {.size = x.dim[axis],
                .stride = taps.stride,
                .spatial = i,
                .shift = window.padding[i]};
      taps.sign = -1;
      taps.step = pixels.step = step;
      taps.remainder_weight = pixels.remainder_weight =
          static_cast<int64_t>(remainder_weight);
      remainder_weight *= step;
    }
    if (&w == node.out[0]) {
      product.AddRows(taps, DenseStrides(w)[axis]);
      product.AddTerms(pixels, DenseStrides(y)[axis]);
    } else {
      product.AddRows(pixels, DenseStrides(*node.out[0])[axis]);
      product.AddTerms(taps, DenseStrides(w)[axis]);
    }
  }
}

// Adds the axes of the groups, images, channels and filters to `product`. The
// three branches are fprop, dgrad and wgrad.
void AddOtherAxes(const Node& node, Contraction& product) {
  const ConvParts parts = PartsOf(node);
  const Dims x = DenseStrides(parts.x);
  const Dims w = DenseStrides(parts.w);
  const Dims y = DenseStrides(parts.y);
  const int64_t images = parts.x.dim[0];
  const int64_t channels = parts.w.dim[1];
  const int64_t groups = parts.x.dim[1] / channels;
  const int64_t filters = parts.w.dim[0] / groups;
  if (&parts.y == node.out[0]) {
    product.AddBatch(groups, channels * x[1], filters * w[0], filters * y[1]);
    product.AddRows({images, x[0]}, y[0]);
    product.AddColumns(filters, w[0], y[1]);
    product.AddTerms({channels, x[1]}, w[1]);
  } else if (&parts.x == node.out[0]) {
    product.AddBatch(groups, filters * y[1], filters * w[0], channels * x[1]);
    product.AddRows({images, y[0]}, x[0]);
    product.AddColumns(channels, w[1], x[1]);
    product.AddTerms({filters, y[1]}, w[0]);
  } else {
    product.AddBatch(groups, channels * x[1], filters * y[1], filters * w[0]);
    product.AddRows({channels, x[1]}, w[1]);
    product.AddColumns(filters, y[1], w[0]);
    product.AddTerms({images, x[0]}, y[0]);
  }
}

}  // namespace

template <>
void EvaluateOnDevice<Family::kConv>(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  const int image = node.op->name == "conv_wgrad" ? 1 : 0;
  Contraction product(evaluation, image, 1 - image);
  AddOtherAxes(node, product);
  AddSpatialAxes(node, product);
  // Engines also multiply by the zeros that pad images and tiles, so a NaN or
  // an infinity in an operand may make any element of the result NaN.
  Contraction::Options options{
      .may_round_to_f16 =
          oracle::MayRoundResultToF16(node, evaluation.numerics),
      .is_undefined = product.a().facts.has_nan || product.b().facts.has_nan};
  if (const double factor =
          oracle::TransformErrorFactor(node, evaluation.numerics);
      factor > 0 && !options.is_undefined)
    options.transform_error =
        factor * product.a().facts.largest * product.LargestColumnNorm();
  if (options.is_undefined || options.transform_error > 0)
    evaluation.is_widened = true;
  product.Evaluate(options);
}

}  // namespace tensorsift::reference
