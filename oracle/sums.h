// The error of sums of products, which every op that accumulates shares.

#ifndef TENSORSIFT_ORACLE_SUMS_H_
#define TENSORSIFT_ORACLE_SUMS_H_

#include <cstdint>

#include <Eigen/Core>

#include "engine/graph/data_type.h"
#include "oracle/bound.h"
#include "oracle/family.h"

namespace tensorsift {
using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A matrix of values, each with a radius. An undefined value is NaN.
struct Balls {
  Matrix center;
  Matrix radius;

  // `count` rows of `columns`, starting at element `first`.
  static Balls From(const Bounds& bounds, int64_t first, int64_t count,
                    int64_t columns);
  void WriteTo(Bounds& bounds, int64_t first) const;
  Balls Scaled(double factor) const {
    return {center * factor, radius * std::abs(factor)};
  }
  Balls Transposed() const { return {center.transpose(), radius.transpose()}; }
};

// Where a sum is kept while it grows.
class Accumulator {
 public:
  explicit Accumulator(DataType type);
  // As the op's compute type and the plan's notes allow.
  Accumulator(const Evaluation& evaluation, DataType compute);

  // Gives up whatever `type` lacks, if it is a float.
  void NarrowTo(DataType type);
  // For algorithms that do not form the products one by one.
  void RuleOutExactness() { may_be_exact_ = false; }

  // How far a sum can be from `sum` after `terms` additions, in any order and
  // truncated or not. `magnitude` is the sum of the terms' absolute values.
  double Error(double sum, double magnitude, int64_t terms,
               bool integers) const;

 private:
  int precision_;
  double highest_;
  double underflow_;
  bool may_be_exact_ = true;
};

// The first or second operand of a product, as the plan may narrow it.
Bounds Multiplicand(const Evaluation& evaluation, int operand,
                    DataType compute);

Balls Product(const Balls& a, const Balls& b, const Accumulator& accumulator);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_SUMS_H_
