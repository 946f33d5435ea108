// Matrix products of intervals in Eigen, with the error of their sums. Every op
// that accumulates products uses them.

#ifndef TENSORSIFT_ORACLE_SUMS_H_
#define TENSORSIFT_ORACLE_SUMS_H_

#include <cstdint>
#include <optional>

#include <Eigen/Core>

#include "engine/graph/data_type.h"
#include "oracle/accumulator.h"
#include "oracle/bound.h"
#include "oracle/family.h"

namespace tensorsift::oracle {
using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A matrix whose elements are center +/- radius. An undefined element has the
// center NaN.
struct IntervalMatrix {
  Matrix center;
  Matrix radius;

  static IntervalMatrix Constant(int64_t rows, int64_t columns, double value,
                                 double error = 0) {
    return {Matrix::Constant(rows, columns, value),
            Matrix::Constant(rows, columns, error)};
  }
  // From reads a matrix from `bounds`, and WriteTo writes one to it. The first
  // row starts at `first`, and each other row `stride` elements after the one
  // before. Without a stride, the rows are consecutive.
  static IntervalMatrix From(const Bounds& bounds, int64_t first, int64_t rows,
                             int64_t columns,
                             std::optional<int64_t> stride = {});
  void WriteTo(Bounds& bounds, int64_t first,
               std::optional<int64_t> stride = {}) const;

  Bound At(int64_t row, int64_t column) const {
    return Bound::Around(center(row, column), radius(row, column));
  }
  IntervalMatrix Scaled(double factor) const {
    return {center * factor, radius * std::abs(factor)};
  }
  IntervalMatrix Rows(int64_t first, int64_t count) const {
    return {center.middleRows(first, count), radius.middleRows(first, count)};
  }
  IntervalMatrix Transposed() const {
    return {center.transpose(), radius.transpose()};
  }
};

// Returns the least precise accumulator that the `compute` type and the plan's
// numerical notes permit for the op.
Accumulator AccumulatorOf(const Evaluation& evaluation, DataType compute);

// Returns the bounds of an operand of a product, widened to cover any
// conversion to a narrower type that the plan may make.
Bounds Multiplicand(const Evaluation& evaluation, int operand,
                    DataType compute);

// Returns the matrix product of `a` and `b`. Each radius covers the operands'
// radii and the rounding of the sum in `accumulator`.
IntervalMatrix Product(const IntervalMatrix& a, const IntervalMatrix& b,
                       const Accumulator& accumulator);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_SUMS_H_
