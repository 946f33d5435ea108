// Products of matrices on the GPU, which every op that accumulates shares.

#ifndef TENSORSIFT_ORACLE_DEVICE_PRODUCT_H_
#define TENSORSIFT_ORACLE_DEVICE_PRODUCT_H_

#include <array>
#include <cstdint>
#include <vector>

#include "oracle/device/family.h"

namespace tensorsift {

struct DeviceProduct {
  ProductOperand a;
  ProductOperand b;
  int64_t terms = 0;

  bool integers() const {
    return !a.facts.has_fraction && !b.facts.has_fraction;
  }
};

// The node's operand as the plan may narrow it.
Multiplicands MultiplicandsOf(const DeviceEvaluation& evaluation, int operand);
// Waits for a scan of the whole operand.
OperandFacts FactsOf(const DeviceEvaluation& evaluation, int operand);

// Writes the box's sums in row-major order, or adds them to what is there.
void Multiply(Queue& queue, const DeviceProduct& product,
              const Accumulator& accumulator, const ProductBox& box,
              ProductSum* sums, bool accumulates = false);

// A matmul or a convolution, described an axis at a time.
class Contraction {
 public:
  using Axis = OperandAxes::Axis;

  // `a` and `b` are positions among the node's inputs.
  Contraction(const DeviceEvaluation& evaluation, int a, int b);

  void AddBatch(int64_t size, int64_t a_stride, int64_t b_stride,
                int64_t result_stride);
  void AddRows(const Axis& in_a, int64_t result_stride);
  void AddColumns(int64_t size, int64_t b_stride, int64_t result_stride);
  void AddTerms(const Axis& in_a, int64_t b_stride);

  ProductOperand& a() { return product_.a; }
  ProductOperand& b() { return product_.b; }

  // Of b, for the error of a transform. It waits.
  double LargestColumnNorm();

  struct Options {
    double transform_error = 0;
    bool may_round_to_f16 = false;
    bool is_undefined = false;
    // To give these rows alone.
    int64_t first_row = 0;
    int64_t rows = -1;
    int64_t result_first = 0;
    const int64_t* result_rows = nullptr;  // Where each row goes. May be null.
  };
  // Writes the bounds of the node's result.
  void Evaluate(const Options& options);

 private:
  enum Index : uint8_t { kBatch, kRow, kColumn, kTerm };
  // An axis in a, in b and in the result.
  using Axes = std::array<Axis, 3>;

  void Add(Index index, const Axis& in_a, int64_t b_stride,
           int64_t result_stride);
  OperandAxes AxesOf(Index index, size_t tensor) const;
  void SetAxes();

  const DeviceEvaluation& evaluation_;
  DeviceProduct product_;
  std::array<std::vector<Axes>, 4> axes_;  // By index, the fastest first.
  std::array<int64_t, 4> sizes_ = {1, 1, 1, 1};
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_DEVICE_PRODUCT_H_
