// Multiplies matrices of intervals with Eigen, and converts between them and
// lists of bounds.

#include "oracle/sums.h"

#include <limits>

namespace tensorsift::oracle {
namespace {

bool AreExactIntegers(const IntervalMatrix& intervals) {
  // Adding and subtracting 2^52 rounds a double to an integer. Unlike floor,
  // this is vectorised on every CPU.
  const auto size = intervals.center.array().abs();
  return (intervals.radius.array() == 0).all() &&
         ((size + 0x1p52) - 0x1p52 == size).all();
}

}  // namespace

IntervalMatrix IntervalMatrix::From(const Bounds& bounds, int64_t first,
                                    int64_t rows, int64_t columns,
                                    std::optional<int64_t> stride) {
  IntervalMatrix intervals{Matrix(rows, columns), Matrix(rows, columns)};
  for (int64_t row = 0; row < rows; ++row, first += stride.value_or(columns)) {
    for (int64_t column = 0; column < columns; ++column) {
      const Bound& bound = bounds[first + column];
      intervals.center(row, column) =
          bound.finite() ? bound.value
                         : std::numeric_limits<double>::quiet_NaN();
      intervals.radius(row, column) = bound.finite() ? bound.radius() : 0;
    }
  }
  return intervals;
}

void IntervalMatrix::WriteTo(Bounds& bounds, int64_t first,
                             std::optional<int64_t> stride) const {
  const int64_t step = stride.value_or(center.cols());
  for (int64_t row = 0; row < center.rows(); ++row) {
    for (int64_t column = 0; column < center.cols(); ++column)
      bounds[first + row * step + column] = At(row, column);
  }
}

Accumulator AccumulatorOf(const Evaluation& evaluation, DataType compute) {
  Accumulator accumulator(evaluation.node, evaluation.numerics, compute);
  if (!evaluation.products_may_be_exact) accumulator.RuleOutExactness();
  return accumulator;
}

Bounds Multiplicand(const Evaluation& evaluation, int operand,
                    DataType compute) {
  const Narrowing narrowing(evaluation.node, evaluation.numerics, operand,
                            compute);
  Bounds bounds = evaluation.In(operand);
  for (Bound& bound : bounds) bound = narrowing(bound);
  return bounds;
}

IntervalMatrix Product(const IntervalMatrix& a, const IntervalMatrix& b,
                       const Accumulator& accumulator) {
  IntervalMatrix product{a.center * b.center,
                         Matrix::Zero(a.center.rows(), b.center.cols())};
  const bool integers = AreExactIntegers(a) && AreExactIntegers(b);
  // If even the largest sum that these integers could make is exact, every
  // radius is 0, and the product of the magnitudes below can be skipped.
  if (integers && a.center.size() > 0 && b.center.size() > 0) {
    const double most = a.center.cwiseAbs().maxCoeff() *
                        b.center.cwiseAbs().maxCoeff() *
                        static_cast<double>(a.center.cols());
    if (accumulator.Error(most, most, a.center.cols(), integers) == 0)
      return product;
  }
  // With radii ra and rb, a term is off by at most ra (|b| + rb) + |a| rb.
  const Matrix size_a = a.center.cwiseAbs();
  const Matrix size_b = b.center.cwiseAbs();
  if (!a.radius.isZero(0))
    product.radius.noalias() += a.radius * Matrix(size_b + b.radius);
  if (!b.radius.isZero(0)) product.radius.noalias() += size_a * b.radius;
  const Matrix magnitude = size_a * size_b;
  for (int64_t i = 0; i < magnitude.size(); ++i) {
    double& radius = product.radius.data()[i];
    radius += accumulator.Error(product.center.data()[i],
                                magnitude.data()[i] + radius, a.center.cols(),
                                integers);
  }
  return product;
}

}  // namespace tensorsift::oracle
