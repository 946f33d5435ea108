#include "oracle/sums.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <vector>

namespace tensorsift {
namespace {

constexpr NumberFormat kTf32 = {32, 11, -126, -FLT_MAX, FLT_MAX, true};
// Hopper's FP8 tensor cores keep about 14 bits of a sum.
constexpr int kFp8SumPrecision = 13;

bool IsNormalF32(double value) {
  return std::abs(value) >= FLT_MIN && std::abs(value) <= FLT_MAX &&
         static_cast<float>(value) == value;
}

bool AreExactIntegers(const Balls& balls) {
  // Adding 2^52 drops a fraction, and unlike floor it is vectorised everywhere.
  const auto size = balls.center.array().abs();
  return (balls.radius.array() == 0).all() &&
         ((size + 0x1p52) - 0x1p52 == size).all();
}

}  // namespace

Balls Balls::From(const Bounds& bounds, int64_t first, int64_t count,
                  int64_t columns) {
  Balls balls{Matrix(count, columns), Matrix(count, columns)};
  for (int64_t i = 0; i < count * columns; ++i) {
    const Bound& bound = bounds[first + i];
    balls.center.data()[i] =
        bound.finite() ? bound.value : std::numeric_limits<double>::quiet_NaN();
    balls.radius.data()[i] = bound.finite() ? bound.radius() : 0;
  }
  return balls;
}

void Balls::WriteTo(Bounds& bounds, int64_t first) const {
  for (int64_t i = 0; i < center.size(); ++i)
    bounds[first + i] = Bound::Around(center.data()[i], radius.data()[i]);
}

Accumulator::Accumulator(DataType type)
    : precision_(std::numeric_limits<double>::digits),
      highest_(FormatOf(type).highest),
      underflow_(0) {
  NarrowTo(type);
}

Accumulator::Accumulator(const Evaluation& evaluation, DataType compute)
    : Accumulator(compute) {
  const Node& node = evaluation.node;
  for (const Tensor* operand : node.in) {
    if (IsFp8(operand->type))
      precision_ = std::min(precision_, kFp8SumPrecision);
  }
  if (!evaluation.numerics.narrows_sums) return;
  for (DataType type : {node.in[0]->type, node.out[0]->type}) {
    if (!IsFp8(type)) NarrowTo(type);
  }
}

void Accumulator::NarrowTo(DataType type) {
  if (!IsFloat(type)) return;
  const NumberFormat& format = FormatOf(type);
  precision_ = std::min(precision_, format.precision);
  highest_ = std::min(highest_, format.highest);
  // Types with the range of f32 may flush subnormals; the others round them.
  const int smallest = format.min_exponent <= -126
                           ? format.min_exponent
                           : format.min_exponent - format.precision + 1;
  underflow_ = std::max(underflow_, std::ldexp(1.0, smallest));
}

double Accumulator::Error(double sum, double magnitude, int64_t terms,
                          bool integers) const {
  // No partial sum passes that of the positive terms, or of the negative ones.
  const double largest = (magnitude + std::abs(sum)) / 2;
  if (!(largest <= highest_)) return HUGE_VAL;
  const auto exact_up_to = static_cast<double>(int64_t{1} << precision_);
  if (may_be_exact_ && integers && largest <= exact_up_to) return 0;
  // Each step may truncate, losing two half-units in the last place.
  return static_cast<double>(terms + 2) *
         (2 / exact_up_to * magnitude + underflow_);
}

Bounds Multiplicand(const Evaluation& evaluation, int operand,
                    DataType compute) {
  const Node& node = evaluation.node;
  const DataType own = node.in[operand]->type;
  // Operands of two types are converted to one of them, or to the compute type.
  std::vector<NumberFormat> formats = {FormatOf(compute)};
  if (const DataType other = node.in[operand == 0 ? 1 : 0]->type;
      other != own && IsFloat(other)) {
    formats.push_back(FormatOf(other));
  }
  if (FormatOf(own).storage_bits == 32) {
    if (evaluation.numerics.tensor_core) formats.push_back(kTf32);
    if (evaluation.numerics.narrows_inputs)
      formats.push_back(FormatOf(DataType::kF16));
  }
  Bounds bounds = evaluation.In(operand);
  const bool only_f32 = formats.size() == 1 && compute == DataType::kF32;
  for (Bound& bound : bounds) {
    if (only_f32 && bound.exact() && IsNormalF32(bound.low)) continue;
    // Every format holds these, and they are most of what is ever multiplied.
    if (bound.exact() && std::abs(bound.low) <= 7 &&
        bound.low == static_cast<int>(bound.low))
      continue;
    for (const NumberFormat& format : formats) bound = Held(bound, format);
  }
  return bounds;
}

Balls Product(const Balls& a, const Balls& b, const Accumulator& accumulator) {
  Balls product{a.center * b.center,
                Matrix::Zero(a.center.rows(), b.center.cols())};
  const bool integers = AreExactIntegers(a) && AreExactIntegers(b);
  // Where even the largest sum that these could make is exact, a second product
  // would show nothing.
  if (integers && a.center.size() > 0 && b.center.size() > 0) {
    const double most = a.center.cwiseAbs().maxCoeff() *
                        b.center.cwiseAbs().maxCoeff() *
                        static_cast<double>(a.center.cols());
    if (accumulator.Error(most, most, a.center.cols(), integers) == 0)
      return product;
  }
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

}  // namespace tensorsift
