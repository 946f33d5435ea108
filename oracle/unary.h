// Functions of one variable, with the error that a GPU's version may have.

#ifndef TENSORSIFT_ORACLE_UNARY_H_
#define TENSORSIFT_ORACLE_UNARY_H_

#include <cstdint>
#include <span>

#include <absl/strings/string_view.h>

#include "oracle/bound.h"

namespace tensorsift {
// The attributes of a pointwise op, as the f32 numbers that cuDNN is given.
struct Activation {
  double lower_clip;
  double upper_clip;
  double slope;
  double alpha;
  double beta;
};

struct UnaryFunction {
  // Where a function is more than smooth and monotonic on each side of 0.
  enum class Shape : uint8_t {
    kPlain,        // Defined for infinities too.
    kFinite,       // Its formula need not survive an infinity.
    kCurved,       // As kFinite, with turning points away from 0.
    kStepped,      // As kFinite, and jumps at 0 or at a clip.
    kClipped,      // As kFinite, and passes a NaN on.
    kExponential,  // As kFinite, and its formula may overflow early.
    kPoleAtZero,
    kTangent,
  };

  absl::string_view mode;
  Shape shape;
  double (*value)(double x, const Activation&);
  // The absolute error allowed at x, where the value is y. Null for none.
  double (*error)(double x, double y, const Activation&);
};

// The functions of the pointwise modes with one input, and the derivatives that
// the `_bwd` modes multiply by.
std::span<const UnaryFunction> UnaryFunctions();

Bound Apply(const UnaryFunction& function, const Activation& activation,
            const Bound& x);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_UNARY_H_
