// The GPU kernels of norms and their gradients. A group is a set of elements
// that are normalised together. Groups and the scale's elements are numbered in
// row-major order.

#ifndef TENSORSIFT_ORACLE_DEVICE_NORM_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_NORM_KERNELS_H_

#include <array>
#include <cstdint>

#include "oracle/device/device_array.h"
#include "oracle/device/fold.h"
#include "oracle/norm_formulas.h"

namespace tensorsift::reference {

// Reads an operand of a norm, by row-major position or, through Dense, by its
// index in the array. An operand that the op lacks reads as 0.
struct NormInput {
  DeviceArray store;
  Walk<1> dense;
  DataType compute = DataType::kF32;

  [[gnu::noinline]] oracle::Interval Dense(int64_t index) const {
    return store ? oracle::NormOperand(store.Get(index), compute)
                 : oracle::Interval();
  }
  oracle::Interval operator()(int64_t position) const {
    return Dense(dense(position)[0]);
  }
};
// Writes a result of a norm by row-major position. Writes to a result that the
// op lacks are ignored.
struct NormResult {
  ResultWriter sink;
  Walk<1> dense;

  void Put(int64_t position, const oracle::Bound& bound) const {
    sink.Put(dense(position)[0], bound);
  }
  void Put(int64_t position, const oracle::Interval& interval) const {
    Put(position, interval.bound());
  }
};

// A walk that gives an element's index in x, its index in dy, its group, and
// its position in the scale.
using NormWalk = Walk<4>;

// The two values that every element of a group needs. In a forward pass they
// are the mean and the inverse deviation. In a backward pass they are the means
// of dy * scale and of dy * scale * the standardised x.
using GroupValues = std::array<oracle::Interval, 2>;

// The elements of x, divided into the groups of a fold. `kept` walks to a
// group's first element, and `folded` from there to each of its elements.
struct NormGroups {
  NormWalk kept;
  NormWalk folded;
  NormInput x;
};

// The base of the folds that take two sums of intervals for each group.
struct NormSums : NormGroups {
  using Partial = std::array<oracle::IntervalSum, 2>;

  static void Merge(Partial& partial, const Partial& more) {
    partial[0].Merge(more[0]);
    partial[1].Merge(more[1]);
  }
};

// A fold that computes each group's statistics in a forward pass, and writes
// the results that have one element a group. If the statistics or the sums are
// operands, it is run with no terms.
struct NormStatistics : NormSums {
  // Where the statistics come from: measured from x, given as operands
  // (inference), or computed from given sums (bn_finalize). With kOnlySums
  // (genstats) the sums themselves are the results.
  enum class Source : uint8_t { kMeasured, kGiven, kSums, kOnlySums };

  Source source = Source::kMeasured;
  bool centres = true;
  double group_size = 1;
  NormInput epsilon;
  // With kGiven, the mean and the inverse deviation, or with an epsilon the
  // variance. With kSums, the sums of squares and the element count.
  std::array<NormInput, 2> given;
  NormInput scale;
  NormInput bias;
  NormInput momentum;
  // Each of these three pairs holds a mean and then a variance or, in `saved`,
  // an inverse deviation.
  std::array<NormInput, 2> running;
  std::array<NormResult, 2> saved;
  std::array<NormResult, 2> next;
  // The scale and bias that bn_finalize outputs.
  std::array<NormResult, 2> to_apply;
  GroupValues* groups = nullptr;

  void Add(int64_t group, Items terms, Partial& sums) const {
    const int64_t first = kept(group)[0];
    for (int64_t i : terms) {
      const oracle::Interval value = x.Dense(first + folded(i)[0]);
      sums[0].Add(value);
      sums[1].Add(value * value);
    }
  }
  void Finish(int64_t group, const Partial& sums) const {
    if (source == Source::kOnlySums) {
      for (int i = 0; i < 2; ++i) saved[i].Put(group, sums[i].Total());
      return;
    }
    if (source == Source::kGiven) {
      groups[group] = {given[0](group),
                       epsilon.store
                           ? oracle::InverseRoot(given[1](group) + epsilon(0))
                           : given[1](group)};
      return;
    }
    const bool of_sums = source == Source::kSums;
    const double count = of_sums ? given[1](0).value : group_size;
    const oracle::Moments moments =
        of_sums ? MomentsOf(x(group), given[0](group), count)
                : MomentsOf(sums[0], sums[1], centres);
    const oracle::Interval inverse =
        oracle::InverseRoot(moments.variance + epsilon(0));
    groups[group] = {moments.mean, inverse};
    saved[0].Put(group, moments.mean);
    saved[1].Put(group, inverse);
    if (of_sums) {
      const oracle::Interval factor = scale(group) * inverse;
      to_apply[0].Put(group, factor);
      to_apply[1].Put(group, bias(group) - moments.mean * factor);
    }
    if (!momentum.store) return;
    next[0].Put(group, oracle::RunningAverage(running[0](group), moments.mean,
                                              momentum(0)));
    next[1].Put(group, oracle::NextVariance(running[1](group), moments, count,
                                            momentum(0)));
  }
};
using NormStatisticsKernel = FoldKernel<NormStatistics>;

// Computes y = (x - mean) * inverse deviation * scale + bias for each element.
struct NormaliseKernel {
  NormWalk walk;
  NormInput x;
  NormInput scale;
  NormInput bias;
  const GroupValues* groups;
  ResultWriter y;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const auto [at, ignored, group, element] = walk(i);
      y.Put(i, (oracle::Standardised(x.Dense(at), groups[group][0],
                                     groups[group][1]) *
                    scale(element) +
                bias(element))
                   .bound());
    }
  }
};

struct NormGradientInputs {
  NormInput dy;
  NormInput scale;
  NormInput mean;
  NormInput inverse;
};

// A fold for the sums of a backward pass. With `by_group` it computes each
// group's GroupValues. Otherwise it sums over the elements that share one
// element of the scale, which gives dscale and dbias.
struct NormGradientSums : NormSums, NormGradientInputs {
  bool by_group = false;
  bool gives_dx = true;
  bool centres = true;
  // dscale and dbias or, with `by_group`, dbn_weight's three factors.
  std::array<NormResult, 3> results;
  GroupValues* groups = nullptr;

  void Add(int64_t group, Items terms, Partial& sums) const {
    const auto first = kept(group);
    for (int64_t i : terms) {
      auto at = folded(i);
      for (size_t n = 0; n < at.size(); ++n) at[n] += first[n];
      const oracle::Interval slope =
          by_group ? dy.Dense(at[1]) * scale(at[3]) : dy.Dense(at[1]);
      sums[0].Add(by_group && !centres ? oracle::Interval() : slope);
      sums[1].Add(slope * oracle::Standardised(x.Dense(at[0]), mean(at[2]),
                                               inverse(at[2])));
    }
  }
  void Finish(int64_t group, const Partial& sums) const {
    if (!by_group) {
      results[0].Put(group, sums[1].TotalViaMean());
      results[1].Put(group, sums[0].TotalViaMean());
      return;
    }
    groups[group] = {sums[0].Mean(), sums[1].Mean()};
    if (gives_dx) return;
    const std::array<oracle::Interval, 3> factors =
        oracle::DxCoefficients(mean(group), inverse(group), scale(group),
                               groups[group][0], groups[group][1]);
    for (int i = 0; i < 3; ++i) results[i].Put(group, factors[i]);
  }
};
using NormGradientSumsKernel = FoldKernel<NormGradientSums>;

// Computes each element of dx from its group's GroupValues.
struct NormDxKernel : NormGradientInputs {
  NormWalk walk;
  NormInput x;
  const GroupValues* groups;
  ResultWriter dx;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const auto [in_x, in_dy, group, element] = walk(i);
      const oracle::Interval standardised =
          oracle::Standardised(x.Dense(in_x), mean(group), inverse(group));
      dx.Put(i, (inverse(group) *
                 (dy.Dense(in_dy) * scale(element) - groups[group][0] -
                  standardised * groups[group][1]))
                    .bound());
    }
  }
};

// A fold that computes the mean and inverse deviation of x, and writes them to
// the inputs of a backward op.
struct NormInputStatistics : NormGroups {
  using Partial = std::array<double, 2>;

  double group_size;
  bool centres;
  // The two inputs to write. One whose values the case gives has no array here.
  std::array<NormInput, 2> derived;

  // If true, the fold is run with a single term, and one thread adds all of a
  // group's elements in order.
  bool is_serial = false;

  void Add(int64_t group, Items terms, Partial& sums) const {
    const int64_t first = kept(group)[0];
    for (int64_t i :
         is_serial ? Items{0, 1, static_cast<int64_t>(group_size)} : terms) {
      const double value = x.Dense(first + folded(i)[0]).value;
      Merge(sums, {value, value * value});
    }
  }
  static void Merge(Partial& sums, const Partial& more) {
    sums = {sums[0] + more[0], sums[1] + more[1]};
  }
  void Finish(int64_t group, const Partial& sums) const {
    const double mean = centres ? sums[0] / group_size : 0;
    const std::array<double, 2> values = {
        mean, 1 / std::sqrt(sums[1] / group_size - mean * mean +
                            oracle::kNormEpsilon)};
    for (int i = 0; i < 2; ++i)
      derived[i].store.SetNearest(derived[i].dense(group)[0], values[i]);
  }
};
using NormInputStatisticsKernel = FoldKernel<NormInputStatistics>;

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_NORM_KERNELS_H_
