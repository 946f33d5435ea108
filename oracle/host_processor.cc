// Stores the results of a legacy family's oracle, and computes its matrix
// products with Eigen.

#include "oracle/host_processor.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {

namespace {

IntervalMatrix MatrixOf(const MatrixView& view, int64_t rows, int64_t columns) {
  IntervalMatrix matrix{Matrix(rows, columns), Matrix(rows, columns)};
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const Bound& bound =
          view.first[row * view.row_stride + column * view.column_stride];
      matrix.center(row, column) = bound.finite() ? bound.value : NAN;
      matrix.radius(row, column) = bound.finite() ? bound.radius() : 0;
    }
  }
  return matrix;
}

}  // namespace

void HostProcessor::Store(const Tensor* tensor, const Bound* from) {
  if (tensor == nullptr) return;
  results_[std::ranges::find(node.out, tensor) - node.out.begin()].assign(
      from, from + ElementCount(tensor->dim));
}

void HostProcessor::Multiply(const MatrixProduct& product) {
  const IntervalMatrix result = Product(
      MatrixOf(product.a, product.rows, product.terms),
      MatrixOf(product.b, product.terms, product.columns), product.accumulator);
  for (int64_t i = 0; i < product.rows * product.columns; ++i)
    product.result[i] = result.At(i / product.columns, i % product.columns);
}

}  // namespace tensorsift::oracle
