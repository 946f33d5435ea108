// The error of sums of products, which every op that accumulates shares.

#ifndef TENSORSIFT_ORACLE_SUMS_H_
#define TENSORSIFT_ORACLE_SUMS_H_

#include <cstdint>

#include <Eigen/Core>

#include "engine/graph/data_type.h"
#include "oracle/accumulator.h"
#include "oracle/bound.h"
#include "oracle/family.h"

namespace tensorsift {
using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A matrix of values, each with a radius. An undefined value is NaN.
struct IntervalMatrix {
  Matrix center;
  Matrix radius;

  // `count` rows of `columns`, starting at element `first`.
  static IntervalMatrix From(const Bounds& bounds, int64_t first, int64_t count,
                             int64_t columns);
  void WriteTo(Bounds& bounds, int64_t first) const;
  IntervalMatrix Scaled(double factor) const {
    return {center * factor, radius * std::abs(factor)};
  }
  IntervalMatrix Block(int64_t first_row, int64_t rows, int64_t columns) const {
    return {center.block(first_row, 0, rows, columns),
            radius.block(first_row, 0, rows, columns)};
  }
  IntervalMatrix Transposed() const {
    return {center.transpose(), radius.transpose()};
  }
};

// As the op's compute type and the plan's notes allow.
Accumulator AccumulatorOf(const Evaluation& evaluation, DataType compute);

// The first or second operand of a product, as the plan may narrow it.
Bounds Multiplicand(const Evaluation& evaluation, int operand,
                    DataType compute);

IntervalMatrix Product(const IntervalMatrix& a, const IntervalMatrix& b,
                       const Accumulator& accumulator);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_SUMS_H_
