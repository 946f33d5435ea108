// The GPU kernel that computes the bounds of a reduction, in any of its modes.

#ifndef TENSORSIFT_ORACLE_DEVICE_REDUCTION_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_REDUCTION_KERNELS_H_

#include <cstdint>

#include "oracle/device/fold.h"
#include "oracle/device/product_kernels.h"
#include "oracle/reduction_formulas.h"

namespace tensorsift::reference {

// A fold with one group for each element of a reduction's result.
struct ReductionFold {
  struct Partial {
    bool has_terms = false;
    bool finite = true;
    bool integers = true;
    oracle::Bound picked;
    ProductSum sum;
    oracle::RunningProduct factors;
  };

  oracle::ReductionMode mode;
  DataType compute;
  oracle::Accumulator accumulator;
  DeviceArray x;
  // `kept` maps an element of the result, in dense order, to its first term in
  // x. `folded` gives each of its `count` terms' offsets from there.
  Walk<1> kept;
  Walk<1> folded;
  int64_t count;
  ResultWriter result;

  void Add(int64_t group, Items terms, Partial& partial) const {
    const int64_t first = kept(group)[0];
    for (int64_t i : terms) {
      const oracle::Bound held = oracle::RoundedOutward(
          x.Get(first + folded(i)[0]), FormatOf(compute));
      partial.finite = partial.finite && held.finite();
      const oracle::Bound term =
          oracle::ReductionTerm(mode, held, static_cast<double>(count));
      if (oracle::IsMinOrMax(mode)) {
        partial.picked = partial.has_terms
                             ? oracle::MinOrMax(mode, partial.picked, term)
                             : term;
      } else if (oracle::IsProductMode(mode)) {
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
                         ? oracle::MinOrMax(mode, partial.picked, more.picked)
                         : more.picked;
    partial.has_terms = true;
    partial.finite = partial.finite && more.finite;
    partial.integers = partial.integers && more.integers;
    partial.sum.Add(more.sum);
    partial.factors.Merge(more.factors);
  }
  void Finish(int64_t group, const Partial& all) const {
    oracle::Bound bound = all.picked;
    if (!all.finite) {
      bound = oracle::Bound::Undefined();
    } else if (oracle::IsProductMode(mode)) {
      bound = all.factors.Result(count, accumulator, FormatOf(compute));
    } else if (!oracle::IsMinOrMax(mode)) {
      bound = oracle::ResultOfSum(
          mode, all.sum.Total(accumulator, count, all.integers).bound());
    }
    result.Put(group, oracle::RoundedOutward(bound, FormatOf(compute)));
  }
};
using ReductionKernel = FoldKernel<ReductionFold>;

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_REDUCTION_KERNELS_H_
