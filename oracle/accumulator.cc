// Works out from an op's types and a plan's numerical notes how precisely the
// plan must multiply and accumulate.

#include "oracle/accumulator.h"

#include <algorithm>
#include <limits>

#include "engine/ops/conv.h"

namespace tensorsift::oracle {

namespace {

constexpr NumberFormat kTf32 = {32, 11, -126, -FLT_MAX, FLT_MAX, true};
// Hopper's FP8 tensor cores keep only about 14 bits of a running sum, whatever
// the compute type. The oracle relies on 13.
constexpr int kFp8SumPrecision = 13;

// The errors allowed to FFT and Winograd convolutions, in multiples of
// 2^-precision. docs/oracle.md says how they were measured.
constexpr double kFftError = 32;
constexpr double kWinogradError = 256;
// Winograd plans use tiles of 13 pixels for a filter that is wider than 3, and
// interpolation through 13 points is ill-conditioned.
constexpr double kWideWinogradError = 0x1p19;

}  // namespace

Accumulator::Accumulator(DataType type)
    : precision_(std::numeric_limits<double>::digits),
      highest_(FormatOf(type).highest),
      underflow_(0) {
  NarrowTo(type);
}

Accumulator::Accumulator(const Node& node, const Numerics& numerics,
                         DataType compute)
    : Accumulator(compute) {
  for (const Tensor* operand : node.in) {
    if (IsFp8(operand->type))
      precision_ = std::min(precision_, kFp8SumPrecision);
  }
  if (numerics.regroups_terms) RuleOutExactness();
  if (!numerics.narrows_sums) return;
  for (DataType type : {node.in[0]->type, node.out[0]->type}) {
    if (!IsFp8(type)) NarrowTo(type);
  }
}

void Accumulator::NarrowTo(DataType type) {
  if (!IsFloat(type)) return;
  const NumberFormat& format = FormatOf(type);
  precision_ = std::min(precision_, format.precision);
  highest_ = std::min(highest_, format.highest);
  // A type with f32's exponent range may flush subnormals to zero, which loses
  // up to its smallest normal number. A narrower type rounds them, which loses
  // at most its smallest subnormal.
  const int smallest = format.min_exponent <= -126
                           ? format.min_exponent
                           : format.min_exponent - format.precision + 1;
  underflow_ = std::max(underflow_, std::ldexp(1.0, smallest));
}

Narrowing::Narrowing(const Node& node, const Numerics& numerics, int operand,
                     DataType compute) {
  const DataType own = node.in[operand]->type;
  // When the two operands differ in type, a plan may convert both to either
  // type or to the compute type.
  formats_[count_++] = FormatOf(compute);
  if (const DataType other = node.in[operand == 0 ? 1 : 0]->type;
      other != own && IsFloat(other)) {
    formats_[count_++] = FormatOf(other);
  }
  if (FormatOf(own).storage_bits == 32) {
    if (numerics.tensor_core) formats_[count_++] = kTf32;
    if (numerics.narrows_inputs) formats_[count_++] = FormatOf(DataType::kF16);
  }
  only_f32_ = count_ == 1 && compute == DataType::kF32;
}

double TransformErrorFactor(const Node& node, const Numerics& numerics) {
  if (!numerics.fft && !numerics.winograd) return 0;
  // A plan stores transformed data in the type of its input, or with f16's
  // precision if it uses tensor cores or narrows its inputs.
  int precision = FormatOf(node.in[0]->type).precision;
  if (numerics.tensor_core || numerics.narrows_inputs)
    precision = std::min(precision, FormatOf(DataType::kF16).precision);
  const Dims& filter = PartsOf(node).w.dim;
  const bool wide = *std::max_element(filter.begin() + 2, filter.end()) > 3;
  const double winograd = wide ? kWideWinogradError : kWinogradError;
  return std::ldexp(numerics.fft ? kFftError : winograd, -precision);
}

bool MayRoundResultToF16(const Node& node, const Numerics& numerics) {
  return numerics.narrows_inputs && PartsOf(node).x.type == DataType::kF32;
}

}  // namespace tensorsift::oracle
