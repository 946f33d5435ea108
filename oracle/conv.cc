#include "engine/graph/conv.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/sums.h"

namespace tensorsift {
namespace {

// Multiples of a unit in the last place. docs/oracle.md says how they were
// measured.
constexpr double kFftError = 32;
constexpr double kWinogradError = 256;

constexpr int64_t kInPadding = -1;
// Output pixels are taken in runs, to bound the memory for their patches.
constexpr int64_t kPatchElements = 1 << 18;

Dims SpatialOf(const Tensor& tensor) {
  return {tensor.dim.begin() + 2, tensor.dim.end()};
}

// For each filter tap, the input pixel that it meets at each of `count` output
// pixels from `first` on.
std::vector<int64_t> PixelsMet(const Node& node, int64_t first, int64_t count) {
  const ConvWindow window = WindowOf(node);
  const Dims input = SpatialOf(*node.in[0]);
  const Dims filter = SpatialOf(*node.in[1]);
  const Dims output = SpatialOf(*node.out[0]);
  const Dims input_stride = PackedStrides(input);
  const Dims filter_stride = PackedStrides(filter);
  const Dims output_stride = PackedStrides(output);
  const int64_t taps = ElementCount(filter);
  std::vector<int64_t> met(taps * count);
  std::vector<int64_t> origin(count);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    for (int64_t i = 0; i < count; ++i) {
      origin[i] = (first + i) / output_stride[axis] % output[axis] *
                      window.stride[axis] -
                  window.padding[axis];
    }
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t shift =
          tap / filter_stride[axis] % filter[axis] * window.dilation[axis];
      for (int64_t i = 0; i < count; ++i) {
        int64_t& pixel = met[tap * count + i];
        const int64_t at = origin[i] + shift;
        const bool inside = pixel != kInPadding && at >= 0 && at < input[axis];
        pixel = inside ? pixel + at * input_stride[axis] : kInPadding;
      }
    }
  }
  return met;
}

// One column for each output pixel, from the `channels` rows of `x` from `row`
// on.
Matrix Patches(const Matrix& x, int64_t row, int64_t channels,
               const std::vector<int64_t>& met, int64_t count) {
  Matrix patches(channels * std::ssize(met) / count, count);
  double* next = patches.data();
  for (int64_t channel = row; channel < row + channels; ++channel) {
    const double* pixels = &x(channel, 0);
    for (int64_t pixel : met) *next++ = pixel == kInPadding ? 0 : pixels[pixel];
  }
  return patches;
}

// A transform spreads the rounding of its largest inputs over all its outputs.
double TransformError(const Evaluation& evaluation, const Balls& x,
                      const Balls& w) {
  const Numerics& numerics = evaluation.numerics;
  if (!numerics.fft && !numerics.winograd) return 0;
  // Transformed data is stored in the type of the input.
  int precision = FormatOf(evaluation.node.in[0]->type).precision;
  if (numerics.tensor_core || numerics.narrows_inputs)
    precision = std::min(precision, FormatOf(DataType::kF16).precision);
  return std::ldexp(numerics.fft ? kFftError : kWinogradError, -precision) *
         x.center.cwiseAbs().maxCoeff() * w.center.rowwise().norm().maxCoeff();
}

std::vector<Bounds> EvaluateConv(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Dims& x_dim = node.in[0]->dim;
  const Dims& w_dim = node.in[1]->dim;
  const int64_t groups = x_dim[1] / w_dim[1];
  const int64_t filters = w_dim[0] / groups;
  const int64_t terms = ElementCount(w_dim) / w_dim[0];
  const int64_t pixels = ElementCount(SpatialOf(*node.out[0]));
  const Balls x =
      Balls::From(Multiplicand(evaluation, 0, node.op->compute), 0,
                  x_dim[0] * x_dim[1], ElementCount(SpatialOf(*node.in[0])));
  const Balls w = Balls::From(Multiplicand(evaluation, 1, node.op->compute), 0,
                              w_dim[0], terms);
  Bounds result(ElementCount(node.out[0]->dim), Bound::Undefined());
  // Engines multiply by the zeros of padding and of tiles, so a NaN or an
  // infinity may turn up anywhere.
  if (x.center.hasNaN() || w.center.hasNaN()) return {result};

  const double transform_error = TransformError(evaluation, x, w);
  Accumulator accumulator(evaluation, node.op->compute);
  if (transform_error > 0) accumulator.RuleOutExactness();
  const bool x_exact = x.radius.isZero(0);
  const int64_t run = std::max<int64_t>(kPatchElements / terms, 1);
  for (int64_t first = 0; first < pixels; first += run) {
    const int64_t count = std::min(run, pixels - first);
    const std::vector<int64_t> met = PixelsMet(node, first, count);
    for (int64_t slice = 0; slice < x_dim[0] * groups; ++slice) {
      const int64_t filter = slice % groups * filters;
      const Balls patches = {
          Patches(x.center, slice * w_dim[1], w_dim[1], met, count),
          x_exact ? Matrix::Zero(terms, count)
                  : Patches(x.radius, slice * w_dim[1], w_dim[1], met, count)};
      const Balls y = Product({w.center.middleRows(filter, filters),
                               w.radius.middleRows(filter, filters)},
                              patches, accumulator);
      for (int64_t k = 0; k < filters; ++k) {
        for (int64_t i = 0; i < count; ++i) {
          result[(slice * filters + k) * pixels + first + i] =
              Bound::Around(y.center(k, i), y.radius(k, i) + transform_error);
        }
      }
    }
  }
  return {result};
}

// One 1 in each filter copies elements of x, with all of their bits.
void ShapeInputs(const Node& node, const Draft& draft) {
  std::vector<double>* values = draft.Generated(*node.in[1]);
  if (draft.data.pattern != Pattern::kOneHot || values == nullptr) return;
  const int64_t terms = node.spec->terms(node);
  SplitMix stream = draft.StreamOf(*node.in[1]);
  std::ranges::fill(*values, 0);
  for (int64_t first = 0; first < std::ssize(*values); first += terms)
    (*values)[first + stream.Below(terms)] = 1;
}

}  // namespace

FamilyOracle ConvOracle() { return {EvaluateConv, ShapeInputs}; }

}  // namespace tensorsift
