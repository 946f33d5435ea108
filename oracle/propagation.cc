// Follows each NaN and infinity of a product's operands to the sums that it
// takes part in.

#include "oracle/propagation.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "oracle/non_finite.h"

namespace tensorsift::oracle {
namespace {

Factor FactorOfCode(double code) {
  return std::bit_cast<Factor>(static_cast<uint32_t>(code));
}

// Adds the terms that are not finite on account of their factor in `a` to
// `sums`, which holds element (row, column) at row * row_step + column *
// column_step.
void AddNonFiniteTerms(const Matrix& a, const Matrix& b, int64_t row_step,
                       int64_t column_step, std::vector<NonFiniteTerms>& sums) {
  for (int64_t row = 0; row < a.rows(); ++row) {
    for (int64_t term = 0; term < a.cols(); ++term) {
      const Factor x = FactorOfCode(a(row, term));
      if (!x.is_nan && !x.is_infinite) continue;
      for (int64_t column = 0; column < b.cols(); ++column) {
        if (b(term, column) == 0) continue;
        const Factor y = FactorOfCode(b(term, column));
        const bool is_nan = x.is_nan || y.is_nan || y.is_zero;
        NonFiniteTerms& sum = sums[row * row_step + column * column_step];
        sum.has_positive |= is_nan || x.sign == y.sign;
        sum.has_negative |= is_nan || x.sign != y.sign;
      }
    }
  }
}

}  // namespace

bool HasNonFiniteToPropagate(const Evaluation& evaluation) {
  return evaluation.numerics.propagates_nan &&
         !(std::ranges::all_of(evaluation.In(0), &Bound::finite) &&
           std::ranges::all_of(evaluation.In(1), &Bound::finite));
}

Bounds FactorCodes(const Evaluation& evaluation, int operand) {
  Bounds codes = Multiplicand(evaluation, operand, evaluation.node.op->compute);
  const bool keeps_infinities = KeepsInfinities(evaluation.numerics);
  for (Bound& code : codes)
    code = Bound::Exactly(
        std::bit_cast<uint32_t>(Factor::Of(code, keeps_infinities)));
  return codes;
}

void PropagateNonFinite(const Matrix& a, const Matrix& b, Bounds& bounds,
                        int64_t first, int64_t stride) {
  const int64_t columns = b.cols();
  std::vector<NonFiniteTerms> sums(a.rows() * columns);
  AddNonFiniteTerms(a, b, columns, 1, sums);
  AddNonFiniteTerms(b.transpose(), a.transpose(), 1, columns, sums);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    if (sums[i].any())
      bounds[first + i / columns * stride + i % columns] = sums[i].bound();
  }
}

}  // namespace tensorsift::oracle
