// The GPU kernels for the steps of attention's backward pass that lie between
// its matrix products.

#ifndef TENSORSIFT_ORACLE_DEVICE_ATTENTION_BACKWARD_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_ATTENTION_BACKWARD_KERNELS_H_

#include <array>
#include <cstdint>

#include "oracle/device/attention_kernels.h"

namespace tensorsift::reference {

// Recomputes a probability as exp(score - the row's statistic). An error d in
// the exponent is a relative error of exp(d) - 1, and a subnormal result may be
// flushed to zero.
inline MidRad WeightFromStats(const MidRad& score,
                              const oracle::Bound& given_stats) {
  // A masked score gets the weight 0 explicitly. In a row without keys the
  // statistic is minus infinity too, and the difference would be NaN.
  if (score.center == -HUGE_VAL) return {0, 0x1p-126};
  const double stats = MidRad::From(given_stats).center;
  const double weight = std::exp(score.center - stats);
  return {weight,
          weight * std::expm1(score.radius +
                              oracle::kScoreError * (1 + std::abs(stats))) +
              0x1p-126};
}

// A fold that computes the dot product of each row of do with the same row of
// o, for all rows of the chunk's heads.
struct RowDots {
  struct Partial {
    ProductSum sum;
    bool integers = true;
  };

  oracle::AttentionConstants constants;
  HeadChunk chunk;
  int64_t columns;
  ByHead<Multiplicands> d_o;
  ByHead<Multiplicands> o;
  MidRad* row_dots;

  void Add(int64_t row, Items terms, Partial& partial) const {
    HeadElement at = chunk.At(row, 1);
    for (int64_t column : terms) {
      at.column = column;
      const MidRad a = d_o.tensor.Get(d_o.Index(at));
      const MidRad b = o.tensor.Get(o.Index(at));
      partial.sum.Add(a, b);
      partial.integers = partial.integers && a.IsInteger() && b.IsInteger();
    }
  }
  static void Merge(Partial& partial, const Partial& more) {
    partial.sum.Add(more.sum);
    partial.integers = partial.integers && more.integers;
  }
  void Finish(int64_t row, const Partial& all) const {
    row_dots[row] =
        all.sum.Total(constants.accumulator, columns, all.integers)
            .Scaled(constants.fp8.descale[kDo] * constants.fp8.descale[kO]);
  }
};
using RowDotsKernel = FoldKernel<RowDots>;

// A fold that computes each head's contribution to the sink's gradient: minus
// the sum, over its rows, of the sink's probability times dot(do, o). Its
// `chunk` must cover all rows of the heads.
struct SinkGradient : ScoreContext {
  using Partial = ProductSum;

  ByHead<DeviceArray> stats;
  const MidRad* row_dots;
  MidRad* shares;

  void Add(int64_t head, Items rows, ProductSum& sum) const {
    for (int64_t row : rows) {
      const HeadElement at = chunk.At(head * chunk.rows + row, 1);
      if (row >= at.queries) return;
      const oracle::Bound score = SinkOf(at);
      sum.Add(WeightFromStats(
                  {score.value, score.radius() + oracle::kScoreError *
                                                     std::abs(score.value)},
                  stats.Get(at)),
              row_dots[at.chunk_row]);
    }
  }
  static void Merge(ProductSum& sum, const ProductSum& more) { sum.Add(more); }
  void Finish(int64_t head, const ProductSum& sum) const {
    shares[head] = sum.Total(constants.accumulator,
                             chunk.At(head * chunk.rows, 1).queries, false)
                       .Scaled(-1);
  }
};
using SinkGradientKernel = FoldKernel<SinkGradient>;

// Computes, for each score of a chunk, the operands of the products that give
// dv (`kept`) and dq and dk (`d_scores`), and the bias's gradient.
struct ScoreGradientKernel : ScoreContext {
  ByHead<DeviceArray> stats;
  const MidRad* row_dots;
  int64_t all_rows;
  // The dot products of the rows of do with the rows of v.
  const ProductSum* slopes;
  int64_t width;
  bool slopes_are_integers;

  MidRad* kept;
  MidRad* d_scores;
  MidRad* d_bias;  // Null if the op needs no unscaled gradient.

  void operator()(Items items) const {
    for (int64_t i : items) {
      const HeadElement at = chunk.At(i, keys);
      std::array<MidRad, 3> results{};
      if (at.is_score()) results = Gradients(at, slopes[i]);
      kept[i] = results[0];
      d_scores[i] = results[1];
      if (d_bias != nullptr) d_bias[i] = results[2];
    }
  }

  // Returns do v^T - dot(do, o) at one score, with dropout applied. Multiplied
  // by the probability, this is the score's gradient.
  MidRad Slope(const HeadElement& at, const ProductSum& product) const {
    const double dropout_scale = constants.dropout_scale;
    const double error = dropout_scale == 1 ? 0 : oracle::kScoreError;
    const MidRad shift =
        row_dots[(at.flat_head - chunk.first_head) * all_rows + at.row].Scaled(
            constants.row_dot_scale);
    const MidRad slope =
        product.Total(constants.accumulator, width, slopes_are_integers)
            .Times(Mask(at))
            .Scaled(dropout_scale * constants.fp8.descale[kDo] *
                    constants.fp8.descale[kV]);
    return {slope.center - shift.center,
            slope.radius + error * std::abs(slope.center) +
                (shift.radius + error * std::abs(shift.center))};
  }

  // Returns one element each of `kept`, `d_scores` and `d_bias`.
  std::array<MidRad, 3> Gradients(const HeadElement& at,
                                  const ProductSum& product) const {
    MidRad modifier{1};
    const MidRad score = Score(at, &modifier);
    const MidRad weight = WeightFromStats(score, stats.Get(at));
    const MidRad slope = Slope(at, product);
    const oracle::Fp8Scales& fp8 = constants.fp8;
    const double scale = constants.scale;
    if (constants.is_fp8) {
      const MidRad gradient = weight.Times(slope);
      return {
          AfterDropout(weight, 1, at),
          Converted(gradient.Scaled(scale), 1, fp8.slope, kScaledGradient, at)
              .Scaled(fp8.slope * fp8.slope_back),
          gradient};
    }
    // A kernel may round the weights to the operands' type, and may round the
    // gradient both before and after it scales it. It may also recover the
    // bias's gradient from the scaled and rounded one.
    const MidRad gradient =
        Converted(Converted(weight, 1, 1, kWeights, at).Times(slope), 1, 1,
                  kGradient, at);
    return {AfterDropout(weight, 1, at),
            Converted(gradient.Times(modifier).Scaled(scale), 1, 1,
                      kScaledGradient, at),
            scale == 0 || d_bias == nullptr
                ? gradient
                : Converted(gradient, 1, scale, kBiasGradient, at)};
  }
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_ATTENTION_BACKWARD_KERNELS_H_
