// Bounds the error of a sum whose terms have independent random signs, which
// grows as the root of the number of terms. The Eigen oracle and the GPU
// reference share it.

#ifndef TENSORSIFT_ORACLE_SCATTER_H_
#define TENSORSIFT_ORACLE_SCATTER_H_

#include <cmath>
#include <cstdint>

#include "oracle/accumulator.h"
#include "oracle/bound.h"

namespace tensorsift::oracle {

// The errors of a sum's terms, where each term has a factor whose sign was
// drawn by a fair coin of its own.
//
// Negating such a factor negates the term and its error, however a kernel
// rounds, and even if it rounds all terms alike. If term i is off by at most
// r_i, Hoeffding's inequality therefore says that the sum is off by more than
// kDeviations * sqrt(sum of r_i^2) with a chance of at most
// 2 exp(-kDeviations^2 / 2), which is 5e-18.
//
// An addition errs in proportion to its partial sum, and the same inequality
// bounds each partial sum by the root of the terms' squares. So each r_i also
// includes Accumulator::RelativeError times the term's size.
struct Scatter {
  static constexpr double kDeviations = 9;

  void Add(const Scatter& more) {
    worst += more.worst;
    squares += more.squares;
  }

  // Returns the radius of a sum of `terms` terms if all errors have one sign.
  // It is infinite if a partial sum may overflow.
  double WorstRadius(const Accumulator& accumulator, int64_t terms) const {
    const double largest = worst / accumulator.RelativeError(terms);
    if (std::isinf(accumulator.Error(largest, largest, terms, false)))
      return HUGE_VAL;
    return worst + accumulator.Error(0, 0, terms, terms == 0);
  }

  // Narrows a bound whose radius includes `worst`, wherever the root of the
  // squares gives less. That takes over kDeviations^2 terms.
  Bound Tightened(const Bound& sum) const {
    const double gain = worst - kDeviations * std::sqrt(squares);
    return gain > 0 && sum.finite()
               ? Bound::Around(sum.value, sum.radius() - gain)
               : sum;
  }

  double worst = 0;    // The sum of all r_i.
  double squares = 0;  // The sum of all r_i^2.
};

// Whether `value` is negative and no integer. Every pattern that draws such a
// value draws each sign by a fair coin, and few values twice.
inline bool IsNegativeFraction(double value) {
  return value < 0 && value != std::trunc(value);
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_SCATTER_H_
