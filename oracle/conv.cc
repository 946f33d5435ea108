// The oracle for convolutions: fprop, dgrad and wgrad. It unfolds the image
// into patches (im2col) and computes each of them as a matrix product.

#include "engine/ops/conv.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/propagation.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {
namespace {

// Stands for a pixel position where a filter tap falls outside the image.
constexpr int64_t kInPadding = -1;
// The size to aim at for one matrix of patches. A convolution is computed in
// several pieces to limit the memory that patches take.
constexpr int64_t kPatchElements = 1 << 18;

Dims SpatialOf(const Tensor& tensor) {
  return {tensor.dim.begin() + 2, tensor.dim.end()};
}

// Returns, for each filter tap and then for each of the `count` pixels of y
// from `first` on, the position of the pixel of x that the tap reads, or
// kInPadding. `backward` swaps x and y: for each pixel of x it gives the pixel
// of y to which the tap contributed that pixel.
std::vector<int64_t> SourcePixels(const Node& node, bool backward,
                                  int64_t first, int64_t count) {
  const ConvWindow window = WindowOf(node);
  const auto [x, w, y] = PartsOf(node);
  const Dims source = SpatialOf(backward ? y : x);
  const Dims filter = SpatialOf(w);
  const Dims destination = SpatialOf(backward ? x : y);
  const Dims source_stride = PackedStrides(source);
  const Dims filter_stride = PackedStrides(filter);
  const Dims destination_stride = PackedStrides(destination);
  const int64_t taps = ElementCount(filter);
  const bool flip = node.op->Get("flip", false);
  std::vector<int64_t> sources(taps * count);
  std::vector<int64_t> place(count);
  for (size_t axis = 0; axis < source.size(); ++axis) {
    const int64_t step = window.stride[axis];
    for (int64_t i = 0; i < count; ++i)
      place[i] = (first + i) / destination_stride[axis] % destination[axis];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t shift = (flip ? taps - 1 - tap : tap) /
                                filter_stride[axis] % filter[axis] *
                                window.dilation[axis] -
                            window.padding[axis];
      for (int64_t i = 0; i < count; ++i) {
        int64_t at = place[i] * step + shift;
        if (backward)
          at = (place[i] - shift) % step == 0 ? (place[i] - shift) / step : -1;
        int64_t& pixel = sources[tap * count + i];
        const bool inside = pixel != kInPadding && at >= 0 && at < source[axis];
        pixel = inside ? pixel + at * source_stride[axis] : kInPadding;
      }
    }
  }
  return sources;
}

// Builds the patch matrix for fprop or dgrad: a column for each of `count`
// output pixels, and a row for each pair of a channel and a tap. The channels
// are the `channels` rows of `x` from `row` on. `sources` is from SourcePixels.
Matrix Patches(const Matrix& x, int64_t row, int64_t channels,
               const std::vector<int64_t>& sources, int64_t count) {
  Matrix patches(channels * std::ssize(sources) / count, count);
  double* next = patches.data();
  for (int64_t channel = row; channel < row + channels; ++channel) {
    const double* pixels = &x(channel, 0);
    for (int64_t pixel : sources)
      *next++ = pixel == kInPadding ? 0 : pixels[pixel];
  }
  return patches;
}

// Builds the patch matrix for wgrad: a row for each output pixel of each image,
// and a column for each of `count` weights from `first` on. A weight is a pair
// of a channel and a tap. `sources` is from SourcePixels.
Matrix WeightPatches(const Matrix& x, int64_t batch,
                     const std::vector<int64_t>& sources, int64_t pixels,
                     int64_t first, int64_t count) {
  const int64_t taps = std::ssize(sources) / pixels;
  Matrix by_weight(count, batch * pixels);
  double* next = by_weight.data();
  for (int64_t weight = first; weight < first + count; ++weight) {
    for (int64_t n = 0; n < batch; ++n) {
      const double* channel = &x(n * (x.rows() / batch) + weight / taps, 0);
      for (int64_t pixel :
           std::span(sources).subspan(weight % taps * pixels, pixels))
        *next++ = pixel == kInPadding ? 0 : channel[pixel];
    }
  }
  return by_weight.transpose();
}

// Computes the matrix products of one convolution, with their errors. `x` is
// the image, and `w` holds the filters or, in wgrad, dy. Both come from
// ConvOperand.
class PatchMultiplier {
 public:
  PatchMultiplier(const Evaluation& evaluation, const IntervalMatrix& x,
                  const IntervalMatrix& w)
      : x_(x),
        x_is_exact_(x.radius.isZero(0)),
        has_codes_(HasNonFiniteToPropagate(evaluation)),
        accumulator_(AccumulatorOf(evaluation, evaluation.node.op->compute)) {
    const double factor =
        TransformErrorFactor(evaluation.node, evaluation.numerics);
    if (factor == 0) return;
    transform_error_ = factor * x.center.cwiseAbs().maxCoeff() *
                       w.center.rowwise().norm().maxCoeff();
    if (transform_error_ > 0) accumulator_.RuleOutExactness();
  }

  // Multiplies some rows of `w` by the patches that `unfold` builds from `x`,
  // and writes the product to `result` as IntervalMatrix::WriteTo does.
  void Multiply(const IntervalMatrix& rows,
                absl::FunctionRef<Matrix(const Matrix&)> unfold, Bounds& result,
                int64_t first, int64_t stride) const {
    IntervalMatrix patches{unfold(x_.center)};
    if (has_codes_) {
      PropagateNonFinite(rows.center, patches.center, result, first, stride);
      return;
    }
    patches.radius =
        x_is_exact_ ? Matrix::Zero(patches.center.rows(), patches.center.cols())
                    : unfold(x_.radius);
    IntervalMatrix sums = Product(rows, patches, accumulator_);
    sums.radius.array() += transform_error_;
    sums.WriteTo(result, first, stride);
  }

 private:
  const IntervalMatrix& x_;
  bool x_is_exact_;
  bool has_codes_;
  Accumulator accumulator_;
  // The absolute error that an FFT or Winograd plan may add to every element,
  // or 0 for another plan. See TransformErrorFactor.
  double transform_error_ = 0;
};

// Returns the elements of an operand, or their FactorCodes if there is NaN or
// an infinity to propagate. The sums are then of no use, because engines
// multiply by the zeros that pad images and tiles, which may make any element
// NaN.
Bounds ConvOperand(const Evaluation& evaluation, int operand) {
  return HasNonFiniteToPropagate(evaluation)
             ? FactorCodes(evaluation, operand)
             : Multiplicand(evaluation, operand, evaluation.node.op->compute);
}

// Returns an operand as a matrix with a row for each channel of each image, and
// a column for each pixel.
IntervalMatrix Channels(const Evaluation& evaluation, int operand) {
  const Tensor& tensor = *evaluation.node.in[operand];
  return IntervalMatrix::From(ConvOperand(evaluation, operand), 0,
                              tensor.dim[0] * tensor.dim[1],
                              ElementCount(SpatialOf(tensor)));
}

// Returns the filters as a matrix with a row for each channel of the result.
// Its columns are in the order of the rows that Patches builds.
IntervalMatrix Filters(const Evaluation& evaluation, int64_t groups,
                       bool backward) {
  const Dims& dim = evaluation.node.in[1]->dim;
  const Bounds w = ConvOperand(evaluation, 1);
  if (!backward)
    return IntervalMatrix::From(w, 0, dim[0], std::ssize(w) / dim[0]);
  const int64_t taps = std::ssize(w) / dim[0] / dim[1];
  const int64_t filters = dim[0] / groups;
  const Bounds swapped =
      Gather(w, Offsets({groups, dim[1], filters, taps},
                        {filters * dim[1] * taps, taps, dim[1] * taps, 1}));
  return IntervalMatrix::From(swapped, 0, groups * dim[1], filters * taps);
}

// Computes the bounds of fprop or, with `backward`, of dgrad.
Bounds Convolve(const Evaluation& evaluation, int64_t groups, bool backward) {
  const Node& node = evaluation.node;
  const int64_t channels = node.in[0]->dim[1] / groups;
  const int64_t filters = node.out[0]->dim[1] / groups;
  const int64_t pixels = ElementCount(SpatialOf(*node.out[0]));
  const IntervalMatrix x = Channels(evaluation, 0);
  const IntervalMatrix w = Filters(evaluation, groups, backward);
  const int64_t terms = w.center.cols();
  Bounds result(ElementCount(node.out[0]->dim), Bound::Undefined());
  // ConvOperand says why nothing is known of the sums here.
  if (x.center.hasNaN() || w.center.hasNaN()) return result;

  const PatchMultiplier multiplier(evaluation, x, w);
  const int64_t run = std::max<int64_t>(kPatchElements / terms, 1);
  for (int64_t first = 0; first < pixels; first += run) {
    const int64_t count = std::min(run, pixels - first);
    const std::vector<int64_t> sources =
        SourcePixels(node, backward, first, count);
    for (int64_t slice = 0; slice < node.in[0]->dim[0] * groups; ++slice) {
      const auto unfold = [&](const Matrix& from) {
        return Patches(from, slice * channels, channels, sources, count);
      };
      multiplier.Multiply(w.Rows(slice % groups * filters, filters), unfold,
                          result, slice * filters * pixels + first, pixels);
    }
  }
  return result;
}

// Computes the bounds of wgrad.
Bounds FilterGradient(const Evaluation& evaluation, int64_t groups) {
  const Node& node = evaluation.node;
  const auto [image, filter, result] = PartsOf(node);
  const int64_t batch = image.dim[0];
  const int64_t filters = filter.dim[0] / groups;
  const int64_t taps = ElementCount(SpatialOf(filter));
  const int64_t pixels = ElementCount(SpatialOf(result));
  const IntervalMatrix x = Channels(evaluation, 1);
  const IntervalMatrix by_image = Channels(evaluation, 0);
  Bounds gradient(ElementCount(filter.dim), Bound::Undefined());
  if (x.center.hasNaN() || by_image.center.hasNaN()) return gradient;

  // Lays the images of a batch side by side, so that one matrix product sums
  // over all of them.
  const auto join = [&](const Matrix& images) {
    Matrix joined(filter.dim[0], batch * pixels);
    for (int64_t n = 0; n < batch; ++n)
      joined.middleCols(n * pixels, pixels) =
          images.middleRows(n * filter.dim[0], filter.dim[0]);
    return joined;
  };
  const IntervalMatrix dy = {join(by_image.center), join(by_image.radius)};
  const PatchMultiplier multiplier(evaluation, x, dy);
  const std::vector<int64_t> sources = SourcePixels(node, false, 0, pixels);
  // The weights are computed `run` at a time, to limit the memory for their
  // patches. Each product reads all of a group's dy, so a run is long enough
  // for its patches to be at least that large.
  const int64_t weights = filter.dim[1] * taps;
  const int64_t run = std::max(kPatchElements / (batch * pixels), filters);
  for (int64_t group = 0; group < groups; ++group) {
    const IntervalMatrix group_dy = dy.Rows(group * filters, filters);
    for (int64_t first = 0; first < weights; first += run) {
      const int64_t count = std::min(run, weights - first);
      const auto unfold = [&](const Matrix& from) {
        return WeightPatches(from, batch, sources, pixels,
                             group * weights + first, count);
      };
      multiplier.Multiply(group_dy, unfold, gradient,
                          group * filters * weights + first, weights);
    }
  }
  return gradient;
}

std::vector<Bounds> EvaluateConv(const Evaluation& evaluation) {
  const auto [x, w, y] = PartsOf(evaluation.node);
  const int64_t groups = x.dim[1] / w.dim[1];
  const std::string& name = evaluation.node.op->name;
  Bounds result = name == "conv_wgrad"
                      ? FilterGradient(evaluation, groups)
                      : Convolve(evaluation, groups, name == "conv_dgrad");
  if (MayRoundResultToF16(evaluation.node, evaluation.numerics)) {
    for (Bound& bound : result)
      bound = RoundedOutward(bound, FormatOf(DataType::kF16));
  }
  return OneResult(std::move(result));
}

// With the pattern one_hot, gives each filter of an fprop a single 1. The
// result then copies elements of x, which shows any lost mantissa bit.
void ShapeConvInputs(const Node& node, const InputDraft& draft) {
  if (draft.data.pattern != Pattern::kOneHot || node.op->name != "conv_fprop")
    return;
  draft.Edit(node.in[1], {.kind = InputEdit::Kind::kOneHot,
                          .rows = node.spec->terms(node),
                          .seed = draft.StreamOf(*node.in[1]).state()});
}

// Keeps the images, channels and pixels that the wanted box depends on. A
// grouped convolution keeps whole groups, and a wgrad keeps all pixels.
void CutConv(const CutRequest& wanted, Cut& cut) {
  const Node& node = wanted.node;
  const ConvParts parts = PartsOf(node);
  const bool of_image = node.op->name == "conv_dgrad";
  const bool of_filter = node.op->name == "conv_wgrad";
  Box& x = of_image ? cut.results[0] : cut.operands[of_filter ? 1 : 0];
  Box& w = of_filter ? cut.results[0] : cut.operands[1];
  Box& y = of_image || of_filter ? cut.operands[0] : cut.results[0];
  if (!of_filter) {
    cut.results[0] = wanted.box;
    cut.operands[0].CopyAxis(0, wanted.box, 0);
    cut.FitWindow(node, SpatialOf(parts.w), x, y, /*reads_y=*/of_image);
  }
  const int64_t channels = parts.w.dim[1];
  if (const int64_t groups = parts.x.dim[1] / channels; groups > 1) {
    const int64_t filters = parts.w.dim[0] / groups;
    const size_t axis = of_filter ? 0 : 1;
    const int64_t width = of_image ? channels : filters;
    const int64_t first = wanted.box.first[axis] / width;
    const int64_t past = (wanted.box.end(axis) - 1) / width + 1;
    x.Set(1, first * channels, past * channels);
    y.Set(1, first * filters, past * filters);
  } else {
    if (of_filter) {
      y.CopyAxis(1, wanted.box, 0);
      x.CopyAxis(1, wanted.box, 1);
    }
    w.CopyAxis(1, x, 1);
  }
  w.CopyAxis(0, y, 1);
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kConv>() {
  return {.evaluate = EvaluateConv,
          .shape_inputs = ShapeConvInputs,
          .cut = CutConv,
          .patterns = {Pattern::kPositive, Pattern::kOneHot}};
}

}  // namespace tensorsift::oracle
