// Launches matrix products of intervals on the GPU. The reference for matmuls,
// convolutions and attention is built on them.

#ifndef TENSORSIFT_ORACLE_DEVICE_PRODUCT_H_
#define TENSORSIFT_ORACLE_DEVICE_PRODUCT_H_

#include <array>
#include <cstdint>
#include <vector>

#include "oracle/device/family.h"

namespace tensorsift::reference {

// Returns a reader for an operand of the op that covers any conversion to a
// narrower type that the plan may make.
Multiplicands MultiplicandsOf(const DeviceEvaluation& evaluation, int operand);
// Scans a whole operand on the GPU, waits, and returns what the scan found.
OperandFacts FactsOf(const DeviceEvaluation& evaluation, int operand);

// Computes the sums of products that `work` describes. It chooses the kernel
// and `terms_per_split`.
void Multiply(Queue& queue, const oracle::Accumulator& accumulator,
              ProductWork work);

// A matmul or a convolution, expressed as a batched matrix product. The caller
// assigns each tensor axis to the batch, the rows, the columns or the terms of
// the sums, and then calls Evaluate.
class Contraction {
 public:
  using Axis = OperandAxes::Axis;

  // `a` and `b` are the positions of the two operands among the op's inputs.
  Contraction(const DeviceEvaluation& evaluation, int a, int b);

  void AddBatch(int64_t size, int64_t a_stride, int64_t b_stride,
                int64_t result_stride) {
    Add(kBatch, {size, a_stride}, b_stride, result_stride);
  }
  void AddRows(const Axis& in_a, int64_t result_stride) {
    Add(kRow, in_a, 0, result_stride);
  }
  void AddColumns(int64_t size, int64_t b_stride, int64_t result_stride) {
    Add(kColumn, {size}, b_stride, result_stride);
  }
  void AddTerms(const Axis& in_a, int64_t b_stride) {
    Add(kTerm, in_a, b_stride, 0);
  }

  ProductOperand& a() { return product_.a; }
  ProductOperand& b() { return product_.b; }

  // Returns the largest Euclidean norm of a column of b, which the error of an
  // FFT or Winograd plan depends on. It waits for the GPU.
  double LargestColumnNorm();

  struct Options {
    // An absolute error that is added to every element.
    double transform_error = 0;
    bool may_round_to_f16 = false;
    // If true, every element is undefined that need not be NaN or infinite.
    bool is_undefined = false;
    // The range of rows to compute. A negative count means all rows.
    int64_t first_row = 0;
    int64_t rows = -1;
    // The offset of the product's first element in the result's array.
    int64_t result_first = 0;
    // For each row of the product, the row of the result that it is written to.
    // Null keeps the rows in place.
    const int64_t* result_rows = nullptr;
  };
  // Writes the bounds of the op's result.
  void Evaluate(const Options& options);

 private:
  enum Index : uint8_t { kBatch, kRow, kColumn, kTerm };
  // One axis as it appears in a, in b and in the result.
  using Axes = std::array<Axis, 3>;

  void Add(Index index, const Axis& in_a, int64_t b_stride,
           int64_t result_stride);
  OperandAxes AxesOf(Index index, size_t tensor) const;
  void SetAxes();

  const DeviceEvaluation& evaluation_;
  ProductWork product_;
  // The axes that make up each Index, with the fastest-varying one first.
  std::array<std::vector<Axes>, 4> axes_;
  std::array<int64_t, 4> sizes_ = {1, 1, 1, 1};
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_PRODUCT_H_
