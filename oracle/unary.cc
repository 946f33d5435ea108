// Lists each unary function with its formula and its allowed error, and bounds
// a function over an interval. This file is also compiled for the GPU.

#include "oracle/unary.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numbers>

namespace tensorsift::oracle {
namespace {

using enum UnaryFunction::Shape;
using Attrs = const Activation&;
using std::abs;

// The errors allowed to the GPU's fast approximations. docs/oracle.md says how
// they were measured, and how much of each cuDNN uses.
constexpr double kRootError = 0x1p-21;  // Relative to the result.
// Relative to the result, and multiplied by 1 + |x|.
constexpr double kExpError = 0x1p-21;
// Absolute, and multiplied by 1 + |result|.
constexpr double kLogError = 0x1p-20;
constexpr double kErfError = 0x1p-20;  // Absolute.

constexpr double kGeluCubic = 0.044715;
constexpr double kSqrtTwoOverPi =
    std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double NormalCdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double GeluInner(double x) {
  return kSqrtTwoOverPi * (x + kGeluCubic * x * x * x);
}
double GeluInnerSlope(double x) {
  return kSqrtTwoOverPi * (1 + 3 * kGeluCubic * x * x);
}

double Relu(double x, Attrs a) {
  return x < a.lower_clip ? a.lower_clip + a.slope * (x - a.lower_clip)
                          : std::min(x, a.upper_clip);
}

double ReluError(double x, double /*y*/, Attrs a) {
  return x < a.lower_clip && a.slope != 0
             ? 0x1p-22 * (abs(a.lower_clip) + abs(a.slope * (x - a.lower_clip)))
             : 0;
}

double ReluSlope(double x, Attrs a) {
  if (x < a.lower_clip) return a.slope;
  return x > a.upper_clip ? 0 : 1;
}

double Softplus(double x, Attrs a) {
  return (std::max(a.beta * x, 0.0) + std::log1p(std::exp(-abs(a.beta * x)))) /
         a.beta;
}

double GeluTanhSlope(double x, Attrs /*a*/) {
  const double t = std::tanh(GeluInner(x));
  return (1 + t) / 2 + x * (1 - t * t) * GeluInnerSlope(x) / 2;
}

double SwishSlope(double x, Attrs a) {
  const double s = Sigmoid(a.beta * x);
  return s + a.beta * x * s * (1 - s);
}

double RootError(double /*x*/, double y, Attrs /*a*/) {
  return kRootError * abs(y);
}
double SineError(double x, double /*y*/, Attrs /*a*/) {
  return kSineError * (1 + abs(x));
}
double TanhError(double /*x*/, double /*y*/, Attrs /*a*/) { return kTanhError; }
double TanhErrorTimesX(double x, double /*y*/, Attrs /*a*/) {
  return kTanhError * abs(x);
}
double EluError(double x, double /*y*/, Attrs a) {
  return x <= 0 ? 2 * kExpError * abs(a.alpha) : 0;
}

// clang-format off
constexpr auto kFunctions = std::to_array<UnaryFunction>({
  {"identity", kPlain, [](double x, Attrs) { return x; }, nullptr},
  {"abs", kPlain, [](double x, Attrs) { return abs(x); }, nullptr},
  {"neg", kPlain, [](double x, Attrs) { return -x; }, nullptr},
  {"ceil", kPlain, [](double x, Attrs) { return std::ceil(x); }, nullptr},
  {"floor", kPlain, [](double x, Attrs) { return std::floor(x); }, nullptr},
  {"sqrt", kPlain, [](double x, Attrs) { return std::sqrt(x); }, RootError},
  {"rsqrt", kPoleAtZero, [](double x, Attrs) { return 1 / std::sqrt(x); }, RootError},
  {"reciprocal", kPoleAtZero, [](double x, Attrs) { return 1 / x; }, RootError},
  {"exp", kPlain, [](double x, Attrs) { return std::exp(x); },
   [](double x, double y, Attrs) { return kExpError * std::min(1 + abs(x), 256.0) * y; }},
  {"log", kPlain, [](double x, Attrs) { return std::log(x); },
   [](double, double y, Attrs) { return kLogError * (1 + abs(y)); }},
  {"erf", kPlain, [](double x, Attrs) { return std::erf(x); },
   [](double, double, Attrs) { return kErfError; }},
  {"sin", kCurved, [](double x, Attrs) { return std::sin(x); }, SineError},
  {"cos", kCurved, [](double x, Attrs) { return std::cos(x); }, SineError},
  {"tan", kTangent, [](double x, Attrs) { return std::tan(x); },
   [](double x, double y, Attrs a) { return 2 * SineError(x, y, a) * (1 + y * y); }},
  {"relu_fwd", kClipped, Relu, ReluError},
  {"relu_bwd", kStepped, ReluSlope, nullptr},
  {"tanh_fwd", kPlain, [](double x, Attrs) { return std::tanh(x); }, TanhError},
  {"tanh_bwd", kFinite, [](double x, Attrs) { return 1 - std::tanh(x) * std::tanh(x); },
   [](double, double, Attrs) { return 2 * kTanhError; }},
  {"sigmoid_fwd", kFinite, [](double x, Attrs) { return Sigmoid(x); }, TanhError},
  {"sigmoid_bwd", kFinite, [](double x, Attrs) { return Sigmoid(x) * Sigmoid(-x); }, TanhError},
  {"elu_fwd", kFinite, [](double x, Attrs a) { return x < 0 ? a.alpha * std::expm1(x) : x; }, EluError},
  {"elu_bwd", kStepped, [](double x, Attrs a) { return x < 0 ? a.alpha * std::exp(x) : 1; }, EluError},
  {"gelu_fwd", kCurved, [](double x, Attrs) { return x * NormalCdf(x); }, TanhErrorTimesX},
  {"gelu_bwd", kCurved,
   [](double x, Attrs) { return NormalCdf(x) + x * std::exp(-x * x / 2) * kSqrtTwoOverPi / 2; }, TanhError},
  {"gelu_approx_tanh_fwd", kCurved,
   [](double x, Attrs) { return x * Sigmoid(2 * GeluInner(x)); }, TanhErrorTimesX},
  {"gelu_approx_tanh_bwd", kCurved, GeluTanhSlope,
   [](double x, double, Attrs) { return kTanhError * (1 + abs(x) * GeluInnerSlope(x)); }},
  {"softplus_fwd", kExponential, Softplus,
   [](double x, double, Attrs a) { return 2 * kLogError * (1 / abs(a.beta) + abs(x)); }},
  {"softplus_bwd", kFinite, [](double x, Attrs a) { return Sigmoid(a.beta * x); }, TanhError},
  {"swish_fwd", kCurved, [](double x, Attrs a) { return x * Sigmoid(a.beta * x); }, TanhErrorTimesX},
  {"swish_bwd", kCurved, SwishSlope,
   [](double x, double, Attrs a) { return kTanhError * (1 + abs(a.beta * x)); }},
});
// clang-format on

Bound BoundAtPoint(const UnaryFunction& function, const Activation& activation,
                   double x) {
  const double y = function.value(x, activation);
  if (function.error == nullptr || !std::isfinite(y)) return Bound::Exactly(y);
  return Bound::Around(y, function.error(x, y, activation));
}

// Whether `x` may contain a pole of tan, once it is widened by the error that
// the GPU's sine and cosine may have.
bool ReachesTangentPole(const Bound& x) {
  const auto branch = [](double at) {
    return std::floor(at / std::numbers::pi + 0.5);
  };
  const double slack = 4 * kSineError * (1 + abs(x.low) + abs(x.high));
  return branch(x.low - slack) != branch(x.high + slack);
}

// Whether an intermediate value of the function's formula, such as beta * x or
// the cube of x, may overflow f32 although the result does not.
bool FormulaOverflows(UnaryFunction::Shape shape, const Activation& activation,
                      const Bound& x) {
  const double size = std::max(-x.low, x.high);
  return (shape == kCurved && size > 0x1p40) ||
         (abs(activation.beta) > 1 && abs(activation.beta) * size > FLT_MAX);
}

bool IsUndefined(UnaryFunction::Shape shape, const Bound& x) {
  if (!x.finite())
    return !x.exact() || (shape != kPlain && shape != kPoleAtZero);
  // Bounds do not track the sign of a zero, so at a pole the result could be
  // either infinity.
  if (shape == kPoleAtZero) return x.Contains(0);
  return shape == kTangent && ReachesTangentPole(x);
}

}  // namespace

std::span<const UnaryFunction> UnaryFunctions() { return kFunctions; }

Bound Apply(const UnaryFunction& function, const Activation& activation,
            const Bound& x) {
  const double value = function.value(x.value, activation);
  // Only the exact functions, such as abs and neg, which are one instruction,
  // are sure to propagate a NaN.
  if (x.must_be_nan() && function.shape == kPlain && function.error == nullptr)
    return x;
  // cuDNN's frontend asks ReLU to propagate a NaN. Without an upper clip it
  // clips at the largest f32, so infinity may become that number or stay.
  if (function.shape == kClipped && x.must_be_nan()) return x;
  if (function.shape == kClipped && x.low == HUGE_VAL)
    return activation.upper_clip < FLT_MAX ? Bound::Exactly(value)
                                           : Bound{value, FLT_MAX, HUGE_VAL};
  if (IsUndefined(function.shape, x) ||
      FormulaOverflows(function.shape, activation, x))
    return Bound::Undefined(value);

  Bound y = BoundAtPoint(function, activation, x.low);
  const auto include = [&](double at) {
    y = Hull(y, BoundAtPoint(function, activation, at));
  };
  if (!x.exact()) include(x.high);
  for (double corner : {0.0, activation.lower_clip, activation.upper_clip}) {
    if (!x.Contains(corner)) continue;
    include(corner);
    if (function.shape == kStepped) {
      include(std::nextafter(corner, -HUGE_VAL));
      include(std::nextafter(corner, HUGE_VAL));
    }
  }
  if (function.shape == kCurved) {
    // Between two points a curve departs from its chord by at most |f''| *
    // width^2 / 8, and |f''| <= 1 + beta^2 for every kCurved function.
    const double curvature = 1 + activation.beta * activation.beta;
    const double sag = curvature * (x.high - x.low) * (x.high - x.low) / 8;
    y.low -= sag;
    y.high += sag;
  }
  // cudnn_graph.h defines softplus through exp(beta * x), which overflows f32
  // above this exponent. An infinite result is then admitted too.
  constexpr double kLargestExponent = 88.7;
  if (function.shape == kExponential &&
      std::max(activation.beta * x.low, activation.beta * x.high) >
          kLargestExponent)
    (activation.beta > 0 ? y.high : y.low) =
        std::copysign(HUGE_VAL, activation.beta);
  y.value = value;
  return y;
}

}  // namespace tensorsift::oracle
