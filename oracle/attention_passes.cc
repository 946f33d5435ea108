// Computes attention's forward and backward passes for one head in Eigen, and
// carries an error radius through every step.

#include <algorithm>
#include <cmath>

#include "oracle/attention_head.h"

namespace tensorsift::oracle {

namespace {

// The elementwise exponential, with exactly 0 for minus infinity. Eigen's
// vectorised exponential does not reach 0 there, as a masked score needs.
Matrix Exp(const Matrix& x) {
  return (x.array() == -HUGE_VAL).select(0, x.array().exp());
}

// The elementwise product of two matrices of intervals.
IntervalMatrix Times(const IntervalMatrix& a, const IntervalMatrix& b) {
  return {a.center.cwiseProduct(b.center),
          a.radius.cwiseProduct(b.center.cwiseAbs() + b.radius) +
              a.center.cwiseAbs().cwiseProduct(b.radius)};
}

// Widens `intervals` by the error of `roundings` conversions to the operands'
// type, made while the values are multiplied by `scale`. If any element may
// overflow that type, the whole matrix becomes undefined.
IntervalMatrix Narrowed(IntervalMatrix intervals, int roundings, double scale,
                        const AttentionSetting& setting) {
  const Matrix size = intervals.center.cwiseAbs() + intervals.radius;
  intervals.radius.array() +=
      (roundings * setting.rounding + kScoreError) * size.array() +
      setting.underflow / std::abs(scale);
  if (size.size() > 0 && size.maxCoeff() * std::abs(scale) > setting.highest)
    intervals.radius.setConstant(HUGE_VAL);
  return intervals;
}

// Returns the probabilities as they enter the product with v or do: after
// dropout, and rounded `roundings` times to the operands' type.
IntervalMatrix AfterDropout(const AttentionHead& head,
                            const IntervalMatrix& weights, int roundings) {
  const AttentionSetting& setting = head.setting();
  const double scale = setting.dropout_scale;
  // A kernel may apply dropout's scale before or after it rounds, so a
  // subnormal's rounding error is allowed at both points.
  IntervalMatrix kept =
      Narrowed(Times(weights, head.Mask()), roundings, setting.fp8.p, setting)
          .Scaled(scale);
  kept.radius.array() += scale == 1 ? 0 : setting.underflow;
  // A kernel rounds the weights before it divides them by their sum. The
  // largest weight is then 1, so a scale beyond the type's range overflows.
  if (setting.fp8.p > setting.highest) kept.radius.setConstant(HUGE_VAL);
  return kept.Scaled(setting.fp8.p * setting.fp8.p_back);
}

// Returns the product of `weights`, which are the probabilities or the scores'
// gradient, with the head's matrix of an operand, times FP8's `descale`.
HeadShare WeightedSums(const IntervalMatrix& weights, const AttentionHead& head,
                       AttentionOperand operand, double descale) {
  const Accumulator& accumulator = head.setting().accumulator;
  const IntervalMatrix values = head.Of(operand);
  if (!head.setting().errors_scatter)
    return {Product(weights, values, accumulator).Scaled(descale)};
  const int64_t terms = weights.center.cols();
  const Matrix errors =
      weights.radius + accumulator.RelativeError(terms) *
                           (weights.center.cwiseAbs() + weights.radius);
  const Matrix squares = errors.cwiseAbs2() * values.center.cwiseAbs2();
  HeadShare share{
      {weights.center * values.center, errors * values.center.cwiseAbs()}};
  share.scatters.reserve(squares.size());
  for (int64_t i = 0; i < squares.size(); ++i) {
    double& radius = share.radius.data()[i];
    share.scatters.push_back({radius, squares.data()[i]});
    radius = share.scatters.back().WorstRadius(accumulator, terms);
  }
  return share;
}

// Returns a column with the dot product of each row of do and the same row of
// o.
IntervalMatrix RowDotProducts(const IntervalMatrix& d_o,
                              const IntervalMatrix& o,
                              const Accumulator& accumulator) {
  IntervalMatrix products{Matrix(o.center.rows(), 1),
                          Matrix(o.center.rows(), 1)};
  for (int64_t row = 0; row < o.center.rows(); ++row) {
    const IntervalMatrix product =
        Product(d_o.Rows(row, 1), o.Rows(row, 1).Transposed(), accumulator);
    products.center(row, 0) = product.center(0, 0);
    products.radius(row, 0) = product.radius(0, 0);
  }
  return products;
}

// Recomputes the probabilities as exp(score - the row's statistic), as the
// backward pass does. An error d in the exponent is a relative error of exp(d)
// - 1, and a subnormal result may be flushed to zero.
IntervalMatrix WeightsFromStats(const IntervalMatrix& scores,
                                const Eigen::VectorXd& stats) {
  IntervalMatrix weights{Exp(scores.center.colwise() - stats), {}};
  const Matrix score_error =
      scores.radius.array().colwise() + kScoreError * (1 + stats.array().abs());
  weights.radius =
      weights.center.array() * score_error.array().expm1() + 0x1p-126;
  // A masked score gets the weight 0 explicitly. In a row without keys the
  // statistic is minus infinity too, and the difference would be NaN.
  const auto masked = scores.center.array() == -HUGE_VAL;
  return {masked.select(0, weights.center),
          masked.select(0x1p-126, weights.radius)};
}

// Returns the gradient of the head's sink: minus the sum, over all rows, of the
// sink's probability times the row's dot product of do and o.
Bound GradientOfSink(const AttentionHead& head, const Eigen::VectorXd& stats,
                     const IntervalMatrix& row_dots) {
  const Bound sink = head.SinkScore();
  const auto scores = IntervalMatrix::Constant(
      head.rows(), 1, sink.value,
      sink.radius() + kScoreError * std::abs(sink.value));
  const IntervalMatrix sum =
      Product(WeightsFromStats(scores, stats).Transposed(), row_dots,
              head.setting().accumulator);
  return Bound::Around(-sum.center(0, 0), sum.radius(0, 0));
}

}  // namespace

HeadForward ForwardPass(const AttentionHead& head) {
  const AttentionSetting& setting = head.setting();
  const IntervalMatrix scores = head.Scores();
  const Bound sink = head.SinkScore();
  HeadForward forward;
  forward.weights = IntervalMatrix::Constant(head.rows(), head.keys(), 0);
  for (int64_t row = 0; row < head.rows(); ++row) {
    double top = sink.value;
    double score_error = sink.radius();
    for (int64_t key = 0; key < head.keys(); ++key) {
      const double score = scores.center(row, key);
      top = score > top || std::isnan(score) ? score : top;
      score_error = std::max(score_error, scores.radius(row, key));
    }
    const Matrix weights = Exp(scores.center.row(row).array() - top);
    const double sum = weights.sum() + std::exp(sink.value - top);
    const SoftmaxRow softmax =
        SoftmaxRow::Of(top, sum, score_error, head.keys());
    forward.rows.push_back(softmax);
    if (softmax.is_empty()) continue;
    forward.weights.center.row(row) = weights / sum;
    forward.weights.radius.row(row) = weights / sum * softmax.relative;
  }
  forward.o = WeightedSums(
      AfterDropout(head, forward.weights, setting.forward_roundings()), head,
      kV, setting.fp8.descale[kV]);
  return forward;
}

HeadGradients BackwardPass(const AttentionHead& head) {
  const AttentionSetting& setting = head.setting();
  const Fp8Scales& fp8 = setting.fp8;
  const Accumulator& accumulator = setting.accumulator;
  const Eigen::VectorXd stats = head.Of(kStats).center;
  IntervalMatrix modifier;
  const IntervalMatrix weights =
      WeightsFromStats(head.Scores(&modifier), stats);
  const IntervalMatrix d_o = head.Of(kDo);
  const IntervalMatrix row_dots =
      RowDotProducts(head.Of(kDo16Bit), head.Of(kO), accumulator)
          .Scaled(fp8.descale[kDo] * fp8.descale[kO]);

  const double dropout_scale = setting.dropout_scale;
  const IntervalMatrix shift = row_dots.Scaled(setting.row_dot_scale);
  // The scores' gradient is weights * (do v^T - dot(do, o)). `slope` is the
  // second factor.
  IntervalMatrix slope =
      Times(Product(d_o, head.Of(kV).Transposed(), accumulator), head.Mask())
          .Scaled(dropout_scale * fp8.descale[kDo] * fp8.descale[kV]);
  if (dropout_scale != 1) slope.radius += kScoreError * slope.center.cwiseAbs();
  slope.center.colwise() -= shift.center.col(0);
  slope.radius.colwise() +=
      shift.radius.col(0) +
      (dropout_scale == 1 ? 0 : kScoreError) * shift.center.col(0).cwiseAbs();

  HeadGradients backward;
  IntervalMatrix d_s;
  if (setting.is_fp8) {
    backward.bias = Times(weights, slope);
    d_s = Narrowed(backward.bias.Scaled(setting.scale), 1, fp8.slope, setting)
              .Scaled(fp8.slope * fp8.slope_back);
  } else {
    // A kernel may round the weights to the operands' type, and may round the
    // scores' gradient both before and after it multiplies it by the scale.
    backward.bias =
        Narrowed(Times(Narrowed(weights, 1, 1, setting), slope), 1, 1, setting);
    d_s = modifier.center.size() == 0 ? backward.bias
                                      : Times(backward.bias, modifier);
    d_s = Narrowed(d_s.Scaled(setting.scale), 1, 1, setting);
    // A kernel may also recover the bias's gradient from the scaled and rounded
    // gradient, by dividing by the scale.
    if (setting.scale != 0)
      backward.bias = Narrowed(backward.bias, 1, setting.scale, setting);
  }
  backward.qkv = {WeightedSums(d_s, head, kKt, fp8.descale[kK]),
                  WeightedSums(d_s.Transposed(), head, kQt, fp8.descale[kQ]),
                  WeightedSums(AfterDropout(head, weights, 1).Transposed(),
                               head, kDoT, fp8.descale[kDo])};
  if (setting.node.Result("dsink") != nullptr)
    backward.sink = GradientOfSink(head, stats, row_dots);
  return backward;
}

}  // namespace tensorsift::oracle
