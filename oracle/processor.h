// The interface on which the oracles of the legacy families run. Each such
// oracle is a function template that takes a processor, so that HostProcessor
// runs it with Eigen and DeviceProcessor runs it on the GPU. A processor has
// these members:
//
// node, numerics       The op, and the numerical notes of the plan.
// Allocate<T>(count)   Returns an Array of zeros.
// Upload(integers)     Returns an Array with a copy of them.
// Load(tensor)         Returns an operand's bounds in row-major order, or null
//                      for a null tensor.
// Store(tensor, from)  Sets a result's bounds, unless the tensor is null.
// Run(step, items)     Calls `step` with each item from 0 up to `items`, in any
//                      order. Steps are also compiled for the GPU.
// Multiply(product)    Computes a MatrixProduct.
//
// Only steps may read or write the elements of an Array.

#ifndef TENSORSIFT_ORACLE_PROCESSOR_H_
#define TENSORSIFT_ORACLE_PROCESSOR_H_

#include <cmath>
#include <cstdint>
#include <memory>

#include "oracle/accumulator.h"
#include "oracle/bound.h"
#include "oracle/interval.h"

namespace tensorsift::oracle {

template <typename T>
using Array = std::shared_ptr<T>;

// A matrix within an Array.
struct MatrixView {
  const Bound* first;
  int64_t row_stride;
  int64_t column_stride = 1;

  MatrixView Transposed() const { return {first, column_stride, row_stride}; }
};

// The product of `a` and `b`, which is written to `result` in row-major order.
struct MatrixProduct {
  MatrixView a;
  MatrixView b;
  int64_t rows;
  int64_t columns;
  int64_t terms;
  Accumulator accumulator;
  Bound* result;
};

// Reads bounds as intervals in an op's compute type. A huge value becomes
// undefined.
struct IntervalReader {
  explicit IntervalReader(DataType compute)
      : unit(Interval::From(Bound(), compute).unit),
        largest_factor(compute == DataType::kF64 ? 0x1p341 : 0x1p42) {}

  Interval operator()(const Bound& bound) const {
    if (!bound.finite() || std::abs(bound.value) > largest_factor)
      return {NAN, 0, unit};
    return {bound.value, bound.radius(), unit};
  }

  double unit;
  // A kernel multiplies up to three operands in an order of its own choosing.
  // Three factors above this may overflow the compute type.
  double largest_factor;
};

// Returns the interval from `low` to `high`.
inline Interval Between(double low, double high, double unit) {
  return {(low + high) / 2, (high - low) / 2, unit};
}

// Returns an interval that covers both `a` and 0.
inline Interval OrZero(const Interval& a) {
  if (std::isnan(a.value)) return a;
  return Between(std::min(a.value - a.radius, 0.0),
                 std::max(a.value + a.radius, 0.0), a.unit);
}

// Returns `a` if `condition` is certainly positive, 0 if it is certainly
// negative, and otherwise an interval that covers both.
inline Interval IfPositive(const Interval& condition, const Interval& a) {
  if (std::isnan(condition.value + a.value)) return {NAN, 0, a.unit};
  if (condition.value > condition.radius) return a;
  return condition.value < -condition.radius ? Interval{0, 0, a.unit}
                                             : OrZero(a);
}

// Returns e^a. A kernel scales the argument to base 2 first, so its relative
// error grows with the argument's magnitude.
inline Interval Exponential(const Interval& a) {
  const double value = std::exp(a.value);
  const double highest = std::exp(a.value + a.radius + a.unit * (a.size() + 2));
  return Interval{value, highest - value, a.unit}.Rounded();
}

// Returns the logistic function of `a`. `error` is the absolute error of the
// kernel's approximation.
inline Interval Logistic(const Interval& a, double error) {
  const auto at = [](double x) { return 1 / (1 + std::exp(-x)); };
  // The function is steepest at 0, so the end that is nearer to 0 differs most.
  const double distance = std::abs(a.value);
  return {at(a.value), at(distance) - at(distance - a.radius) + error, a.unit};
}

// Returns the logarithm of the sum of the exponentials of `count` scores, which
// a softmax subtracts from each of them.
inline Interval LogSumExp(const Bound* scores, int64_t count, int64_t stride,
                          const IntervalReader& read) {
  double largest = -HUGE_VAL;
  for (int64_t i = 0; i < count; ++i)
    largest = std::max(largest, scores[i * stride].value);
  IntervalSum sum;
  for (int64_t i = 0; i < count; ++i)
    sum.Add(Exponential(read(scores[i * stride]) - Interval{largest}));
  const Interval total = sum.Total();
  const Interval logarithm{
      std::log(total.value),
      2 * read.unit - std::log1p(-total.radius / total.value), read.unit};
  return logarithm.Rounded() + Interval{largest};
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_PROCESSOR_H_
