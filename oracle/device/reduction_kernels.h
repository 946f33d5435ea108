// The GPU kernel that computes the bounds of a reduction, in any of its modes.

#ifndef TENSORSIFT_ORACLE_DEVICE_REDUCTION_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_REDUCTION_KERNELS_H_

#include <cstdint>

#include "oracle/device/fold.h"
#include "oracle/device/product_kernels.h"
#include "oracle/reduction_formulas.h"

namespace tensorsift {

// A fold with one group for each element of a reduction's result.
struct Reduction {
  struct Partial {
    bool has_terms = false;
    bool finite = true;
    bool integers = true;
    Bound picked;
    ProductSum sum;
    Factors factors;
  };

  ReductionMode mode;
  DataType compute;
  Accumulator accumulator;
  Store x;
  // `kept` maps an element of the result, in dense order, to its first term in
  // x. `folded` gives each of its `count` terms' offsets from there.
  Walk<1> kept;
  Walk<1> folded;
  int64_t count;
  Sink result;

  void Add(int64_t group, Items terms, Partial& partial) const {
    const int64_t first = kept(group)[0];
    for (int64_t i : terms) {
      const Bound held = Held(x.Get(first + folded(i)[0]), FormatOf(compute));
      partial.finite = partial.finite && held.finite();
      const Bound term = ReductionTerm(mode, held, static_cast<double>(count));
      if (Picks(mode)) {
        partial.picked =
            partial.has_terms ? Picked(mode, partial.picked, term) : term;
      } else if (Multiplies(mode)) {
        partial.factors.Add(mode, term);
      } else {
        partial.integers = partial.integers && MidRad::From(term).IsInteger();
        partial.sum.Add(MidRad::From(term), {1});
      }
      partial.has_terms = true;
    }
  }
  // `more` always has terms, because a fold never makes an empty part.
  void Merge(Partial& partial, const Partial& more) const {
    partial.picked = partial.has_terms
                         ? Picked(mode, partial.picked, more.picked)
                         : more.picked;
    partial.has_terms = true;
    partial.finite = partial.finite && more.finite;
    partial.integers = partial.integers && more.integers;
    partial.sum.Add(more.sum);
    partial.factors.Merge(more.factors);
  }
  void Finish(int64_t group, const Partial& all) const {
    Bound bound = all.picked;
    if (!all.finite) {
      bound = Bound::Undefined();
    } else if (Multiplies(mode)) {
      bound = all.factors.Result(count, accumulator, FormatOf(compute));
    } else if (!Picks(mode)) {
      bound = ResultOfSum(
          mode, all.sum.Total(accumulator, count, all.integers).bound());
    }
    result.Put(group, Held(bound, FormatOf(compute)));
  }
};
using ReductionKernel = FoldKernel<Reduction>;

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_DEVICE_REDUCTION_KERNELS_H_
