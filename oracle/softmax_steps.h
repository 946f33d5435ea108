// The softmax and its gradient, with their error bounds. The steps are also
// compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_SOFTMAX_STEPS_H_
#define TENSORSIFT_ORACLE_SOFTMAX_STEPS_H_

#include <algorithm>
#include <numbers>
#include <string>

#include "engine/graph/layout.h"
#include "oracle/processor.h"

namespace tensorsift::oracle {

// A group is the `count` elements that one softmax is taken over. They lie
// `stride` apart.
struct SoftmaxGroups {
  IntervalReader read;
  int64_t count;
  int64_t stride;
  bool is_log;
  // The fast algorithm does not subtract the largest score, so its exponentials
  // overflow or underflow beyond some score. Infinite for the other algorithms.
  double largest_score;
  // The errors of keeping the exponentials in the output until they are summed.
  double relative_error;
  double absolute_error;
  const Bound* x;   // In the backward pass, the forward pass's result.
  const Bound* dy;  // Null in the forward pass.
  // For each group, its LogSumExp or the sum that its gradient subtracts.
  Interval* totals;
};

struct SoftmaxTotalStep : SoftmaxGroups {
  void operator()(int64_t group) const {
    const int64_t first = group / stride * count * stride + group % stride;
    IntervalSum sum;
    bool overflows = false;
    for (int64_t i = first; i < first + count * stride; i += stride) {
      overflows = overflows || read(x[i]).size() > largest_score;
      if (dy != nullptr)
        sum.Add(is_log ? read(dy[i]) : read(dy[i]) * read(x[i]));
    }
    totals[group] =
        dy != nullptr ? sum.Total() : LogSumExp(x + first, count, stride, read);
    if (dy == nullptr && overflows) totals[group].value = NAN;
  }
};

struct SoftmaxResultStep : SoftmaxGroups {
  Bound* results;

  Interval At(int64_t i) const {
    const Interval& total = totals[i / (count * stride) * stride + i % stride];
    if (dy == nullptr) {
      Interval logarithm = read(x[i]) - total;
      // A kernel may subtract the largest score and the rest one by one.
      logarithm.radius += read.unit * (total.size() + read(x[i]).size());
      if (is_log) return logarithm;
      Interval y = Exponential(logarithm);
      y.radius += relative_error * y.size() + absolute_error;
      return y;
    }
    if (is_log) return read(dy[i]) - Exponential(read(x[i])) * total;
    return read(x[i]) * read(dy[i]) - read(x[i]) * total;
  }
  void operator()(int64_t i) const { results[i] = At(i).bound(); }
};

template <typename Processor>
void EvaluateSoftmax(Processor& on) {
  const Node& node = on.node;
  const Dims& dim = node.in[0]->dim;
  const int64_t elements = ElementCount(dim);
  const int64_t count = node.op->Get<std::string>("mode", "") == "instance"
                            ? elements / dim[0]
                            : dim[1];
  const auto algorithm = node.op->Get<std::string>("algorithm", "");
  const Array<Bound> x = on.Load(node.in.back());
  const Array<Bound> dy = on.Load(node.in.size() == 2 ? node.in[0] : nullptr);
  const Array<Interval> totals =
      on.template Allocate<Interval>(elements / count);
  constexpr double kLargestFastScore = 60;
  const NumberFormat& format = FormatOf(node.out[0]->type);
  const SoftmaxGroups groups = {
      IntervalReader(node.op->compute),
      count,
      elements / dim[0] / count,
      algorithm == "log",
      algorithm == "fast" ? std::min(-format.min_exponent * std::numbers::ln2,
                                     kLargestFastScore)
                          : HUGE_VAL,
      2 * RoundingErrorOf(node.out[0]->type),
      std::ldexp(1.0, format.min_exponent - format.precision),
      x.get(),
      dy.get(),
      totals.get()};
  on.Run(SoftmaxTotalStep{groups}, elements / count);
  const Array<Bound> results = on.template Allocate<Bound>(elements);
  on.Run(SoftmaxResultStep{groups, results.get()}, elements);
  on.Store(node.out[0], results.get());
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_SOFTMAX_STEPS_H_
