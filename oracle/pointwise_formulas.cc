// Bounds the results of arithmetic, comparisons and logic on intervals, and
// dispatches a PointwiseFormula to its function. This file is also compiled for
// the GPU.

#include "oracle/pointwise_formulas.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tensorsift::oracle {

namespace {

constexpr double kDivisionError = 0x1p-21;  // The relative error of a division.
// The relative error of pow, which Power multiplies by a factor that grows with
// the exponent and with |log2| of the result.
constexpr double kPowerError = 0x1p-20;

// Bounds a function that is monotonic in each operand. Unlike AtCorners, it
// accepts infinite operands if both operands are exact.
template <typename Function>
Bound OverCorners(const Bound& x, const Bound& y, Function function) {
  const double value = function(x.value, y.value);
  if (x.exact() && y.exact()) return Bound::Exactly(value);
  if (!x.finite() || !y.finite()) return Bound::Undefined(value);
  return AtCorners(x, y, function);
}

// Bounds +, -, * or / without its rounding. A NaN operand gives a NaN.
template <typename Function>
Bound ApplyOperator(const Bound& x, const Bound& y) {
  if (x.must_be_nan()) return x;
  return y.must_be_nan() ? y : OverCorners(x, y, Function());
}

Bound WithError(const Bound& bound, double relative, double absolute = 0) {
  if (!bound.finite()) return bound;
  return {bound.value, bound.low - relative * std::abs(bound.low) - absolute,
          bound.high + relative * std::abs(bound.high) + absolute};
}

Bound Divide(const Bound& x, const Bound& y) {
  // A GPU's fast division returns 0 for a divisor above 2^126, so the result is
  // left undefined there.
  const bool huge = y.finite() && std::max(-y.low, y.high) > 0x1p126;
  if (y.Contains(0) || huge) return Bound::Undefined(x.value / y.value);
  return WithError(ApplyOperator<std::divides<>>(x, y), kDivisionError);
}

bool IsExactInteger(const Bound& x) {
  return x.exact() && x.low == std::trunc(x.low);
}

Bound Remainder(const Bound& x, const Bound& y) {
  const double value = std::fmod(x.value, y.value);
  if (!x.finite() || !y.finite() || y.Contains(0))
    return Bound::Undefined(value);
  if (IsExactInteger(x) && IsExactInteger(y) && std::abs(x.low) <= 0x1p20)
    return Bound::Exactly(value);
  const Bound quotient = Divide(x, y);
  const double slack = kDivisionError * std::max(-x.low, x.high);
  // If the quotient may truncate to either of two integers, the remainder may
  // be anything smaller in magnitude than the divisor.
  if (std::trunc(quotient.low) != std::trunc(quotient.high)) {
    const double largest = std::max(-y.low, y.high);
    return {value, -largest - slack, largest + slack};
  }
  const double times = std::trunc(quotient.low);
  Bound rest =
      OverCorners(x, y, [&](double a, double b) { return a - times * b; });
  rest.value = value;
  return WithError(rest, 0, slack);
}

Bound Power(const Bound& x, const Bound& y) {
  const auto power = [](double base, double exponent) {
    return std::pow(base, exponent);
  };
  const bool points = x.exact() && y.exact();
  const bool monotonic = x.low > 0 ||
                         (x.high < 0 && (points || IsExactInteger(y))) ||
                         (points && y.low >= 0);
  if (!x.finite() || !y.finite() || !monotonic)
    return Bound::Undefined(power(x.value, y.value));
  const Bound result = OverCorners(x, y, power);
  const double octaves = std::max(std::abs(std::log2(std::abs(result.low))),
                                  std::abs(std::log2(std::abs(result.high))));
  // A GPU computes pow as exp2(y * log2(x)). Near x = 1 the logarithm's error
  // is absolute and not relative, and the exponent y multiplies it.
  const double exponent = std::max(-y.low, y.high);
  return WithError(result,
                   kPowerError * (1 + std::min(octaves, 256.0) + exponent));
}

// As OverCorners, but undefined if an operand is NaN. cuDNN does not document
// what min, max and the comparisons give for a NaN.
template <typename Function>
Bound OverCornersUnlessNan(const Bound& x, const Bound& y, Function function) {
  const double value = function(x.value, y.value);
  return x.must_be_nan() || y.must_be_nan() ? Bound::Undefined(value)
                                            : OverCorners(x, y, function);
}

// Bounds a comparison: 1 if it holds, 0 if not, and both if the intervals leave
// it open.
template <typename Relation>
Bound CompareWith(const Bound& x, const Bound& y) {
  return OverCornersUnlessNan(
      x, y, [](double a, double b) { return Relation()(a, b) ? 1.0 : 0.0; });
}

Bound LogicalAnd(const Bound& x, const Bound& y) {
  return OverCorners(x, y, std::multiplies<>());
}

Bound LogicalNot(const Bound& truth) {
  return {1 - truth.value, 1 - truth.high, 1 - truth.low};
}

Bound Equal(const Bound& x, const Bound& y) {
  return LogicalAnd(CompareWith<std::less_equal<>>(x, y),
                    CompareWith<std::greater_equal<>>(x, y));
}

// Returns the bound of x as a truth value, 0 or 1. cuDNN does not say whether a
// fraction is true, and its kernels round it first, so a value between -1 and 1
// may also count as false.
Bound TruthValue(const Bound& x) {
  Bound truth = LogicalNot(Equal(x, Bound::Exactly(0)));
  if (!truth.undefined() && x.low < 1 && x.high > -1) truth.low = 0;
  return truth;
}

Bound Select(const Bound& x, const Bound& y, const Bound& predicate) {
  const Bound truth = TruthValue(predicate);
  if (truth.undefined()) return truth;
  const Bound& chosen = truth.value != 0 ? x : y;
  return truth.exact() ? chosen : Hull(chosen, Hull(x, y));
}

using BoundRef = const Bound&;

// clang-format off
constexpr auto kBinaryModes = std::to_array<BinaryMode>({
  {"add", ApplyOperator<std::plus<>>},
  {"sub", ApplyOperator<std::minus<>>},
  {"mul", ApplyOperator<std::multiplies<>>},
  {"div", Divide},
  {"mod", Remainder},
  {"pow", Power},
  {"max", [](BoundRef x, BoundRef y) { return OverCornersUnlessNan(x, y, [](double a, double b) { return std::max(a, b); }); }},
  {"min", [](BoundRef x, BoundRef y) { return OverCornersUnlessNan(x, y, [](double a, double b) { return std::min(a, b); }); }},
  {"cmp_eq", Equal},
  {"cmp_neq", [](BoundRef x, BoundRef y) { return LogicalNot(Equal(x, y)); }},
  {"cmp_gt", CompareWith<std::greater<>>},
  {"cmp_ge", CompareWith<std::greater_equal<>>},
  {"cmp_lt", CompareWith<std::less<>>},
  {"cmp_le", CompareWith<std::less_equal<>>},
  {"logical_and", [](BoundRef x, BoundRef y) { return LogicalAnd(TruthValue(x), TruthValue(y)); }},
  {"logical_or", [](BoundRef x, BoundRef y) { return LogicalNot(LogicalAnd(LogicalNot(TruthValue(x)), LogicalNot(TruthValue(y)))); }},
});
// clang-format on

Bound UnaryResult(const PointwiseFormula& formula, const Bound& x) {
  return WithError(
      Apply(UnaryFunctions()[formula.index], formula.activation, x),
      formula.step_error, formula.step_error);
}

Bound Result(const PointwiseFormula& formula, const PointwiseOperands& in) {
  using Kind = PointwiseFormula::Kind;
  const NumberFormat& compute = FormatOf(formula.compute);
  switch (formula.kind) {
    case Kind::kUnary:
      return UnaryResult(formula, in[0]);
    case Kind::kBinary:
      return kBinaryModes[formula.index].apply(in[0], in[1]);
    case Kind::kNot:
      return LogicalNot(TruthValue(in[0]));
    case Kind::kSelect:
      return Select(in[0], in[1], in[2]);
    case Kind::kAddSquare:
      return ApplyOperator<std::plus<>>(
          in[0], RoundedOutward(ApplyOperator<std::multiplies<>>(in[1], in[1]),
                                compute));
    case Kind::kBackward:
      break;
  }
  const Bound slope = RoundedOutward(UnaryResult(formula, in[1]), compute);
  return in[0].finite() ? ApplyOperator<std::multiplies<>>(in[0], slope)
                        : Bound::Undefined(in[0].value * slope.value);
}

}  // namespace

std::span<const BinaryMode> BinaryModes() { return kBinaryModes; }

Bound PointwiseFormula::operator()(PointwiseOperands in) const {
  for (int i = 0; i < operands; ++i)
    in[i] = RoundedOutward(in[i], FormatOf(operand_type));
  Bound result = RoundedOutward(Result(*this, in), FormatOf(compute));
  if (regrouping_error > 0 && result.finite()) {
    const double error =
        regrouping_error * (std::abs(in[0].value) + std::abs(in[1].value));
    result.low -= error;
    result.high += error;
  }
  return result;
}

}  // namespace tensorsift::oracle
