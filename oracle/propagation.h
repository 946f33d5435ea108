// Finds the elements of a matrix product that NaN or an infinity must reach, in
// the Eigen oracle.

#ifndef TENSORSIFT_ORACLE_PROPAGATION_H_
#define TENSORSIFT_ORACLE_PROPAGATION_H_

#include <cstdint>

#include "oracle/bound.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {

// Whether the plan promises to propagate NaN, and one of the product's two
// operands has an element that is not finite.
bool HasNonFiniteToPropagate(const Evaluation& evaluation);

// Returns an operand of the product with each element replaced by a code for
// its Factor. A code is an exact number, so an operand's codes can be arranged
// into matrices just as its values are. The code 0 stands for padding.
Bounds FactorCodes(const Evaluation& evaluation, int operand);

// Takes the product of two matrices of codes, and writes the bound of each
// element that has a term which is not finite. The other elements of `bounds`
// stay. `first` and `stride` are as for IntervalMatrix::WriteTo.
void PropagateNonFinite(const Matrix& a, const Matrix& b, Bounds& bounds,
                        int64_t first, int64_t stride);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_PROPAGATION_H_
