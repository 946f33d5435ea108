// The pointwise functions of one variable, such as exp and the activations,
// with the error that a GPU's implementation of each may have.

#ifndef TENSORSIFT_ORACLE_UNARY_H_
#define TENSORSIFT_ORACLE_UNARY_H_

#include <cstdint>
#include <span>

#include <absl/strings/string_view.h>

#include "oracle/bound.h"

namespace tensorsift::oracle {
// The absolute error allowed to the GPU's sine and cosine of x is this times
// 1 + |x|.
inline constexpr double kSineError = 0x1p-20;
// The absolute error allowed to the GPU's fast tanh.
inline constexpr double kTanhError = 0x1p-10;

// The attributes of an activation, rounded to the f32 numbers that cuDNN is
// given.
struct Activation {
  double lower_clip;
  double upper_clip;
  double slope;
  double alpha;
  double beta;
};

// One function of one variable. `mode` is the name of its pointwise op.
struct UnaryFunction {
  // The special cases that matter when the function is bounded over an
  // interval. Apart from those, it is monotonic on each side of 0.
  enum class Shape : uint8_t {
    kPlain,    // No special case, and infinite arguments have a defined result.
    kFinite,   // An infinite argument makes the result undefined.
    kCurved,   // As kFinite, and the function has turning points away from 0.
    kStepped,  // As kFinite, and the function jumps at 0 or at a clip.
    kClipped,  // ReLU, which propagates a NaN and clips plus infinity.
    // As kFinite, and an exponential in the formula may overflow although the
    // result does not.
    kExponential,
    // The result is undefined if the argument may be 0.
    kPoleAtZero,
    // As kFinite, and the result is undefined near each pole of tan.
    kTangent,
  };

  absl::string_view mode;
  Shape shape;
  double (*value)(double x, const Activation&);
  // Returns the absolute error allowed at x, where the function's value is y.
  // Null for a function that is exact.
  double (*error)(double x, double y, const Activation&);
};

// Returns the functions of all pointwise ops with one input. The entry of a
// `_bwd` op is the derivative by which that op multiplies its gradient.
std::span<const UnaryFunction> UnaryFunctions();

// Returns a bound that covers the function's value, with its error, at every
// point of `x`.
Bound Apply(const UnaryFunction& function, const Activation& activation,
            const Bound& x);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_UNARY_H_
