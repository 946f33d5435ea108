// Functions of one variable, with the error that a GPU's version may have.

#ifndef TENSORSIFT_ORACLE_UNARY_H_
#define TENSORSIFT_ORACLE_UNARY_H_

#include "engine/graph/graph.h"
#include "oracle/bound.h"

namespace tensorsift {
struct UnaryFunction;

// The attributes of a pointwise op, as the f32 numbers that cuDNN is given.
struct Activation {
  explicit Activation(const Op& op);

  double lower_clip;
  double upper_clip;
  double slope;
  double alpha;
  double beta;
};

// The function of a pointwise mode with one input, or the derivative that a
// `_bwd` mode multiplies by. Null for other modes.
const UnaryFunction* FindUnaryFunction(const Op& op);

Bound Apply(const UnaryFunction& function, const Activation& activation,
            const Bound& x);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_UNARY_H_
