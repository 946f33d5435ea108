// The backward passes of activations and of pooling, with their error bounds.
// The steps are also compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_GRADIENT_STEPS_H_
#define TENSORSIFT_ORACLE_GRADIENT_STEPS_H_

#include <algorithm>
#include <array>
#include <string>

#include "engine/graph/layout.h"
#include "engine/ops/conv.h"
#include "oracle/processor.h"

namespace tensorsift::oracle {

// The operands of a backward pass, and its result.
struct GradientArrays {
  IntervalReader read;
  const Bound* x;
  const Bound* y;
  const Bound* dy;
  Bound* dx;
};

// Each slope is written as a function of y where it can be. The bound of y
// covers both its exact and its stored value, so the result holds whether a
// kernel uses y or computes it again from x.
struct ActivationGradientStep : GradientArrays {
  enum class Kind : uint8_t { kRelu, kSigmoid, kTanh, kElu, kSwish };

  Kind kind;
  double parameter;  // A ReLU's upper clip, an ELU's alpha or a swish's beta.

  // `value` is x itself, which still has its sign where it is too large to be
  // read as an interval.
  Interval Slope(double value, const Interval& in, const Interval& out) const {
    const Interval one = {1, 0, read.unit};
    const Interval scale = Interval{parameter, 0, read.unit}.Rounded();
    // A kernel may flush a subnormal x to zero, where the slope jumps.
    constexpr double kSmallestNormal = 0x1p-126;
    switch (kind) {
      case Kind::kRelu:
        return IfPositive({in.value, kSmallestNormal},
                          IfPositive({parameter - in.value}, one));
      case Kind::kSigmoid:
        return out * (one - out);
      case Kind::kTanh:
        return one - out * out;
      case Kind::kElu:
        if (std::isnan(value)) return in;
        if (std::abs(value) > kSmallestNormal)
          return value > 0 ? one : out + scale;
        return Between(std::min(parameter, 1.0), std::max(parameter, 1.0),
                       read.unit)
            .Rounded();
      case Kind::kSwish:
        break;
    }
    return scale * out +
           Logistic(scale * in, 4 * read.unit) * (one - scale * out);
  }

  void operator()(int64_t i) const {
    dx[i] = (read(dy[i]) * Slope(x[i].value, read(x[i]), read(y[i]))).bound();
  }
};

// Gathers one element of dx from every window that holds it.
struct PoolingGradientStep : GradientArrays {
  enum class Kind : uint8_t { kMax, kAverageWithPadding, kAverageOfImage };
  // One spatial axis. A pooling with fewer than three has axes of size 1 first.
  struct Axis {
    int64_t size = 1;
    int64_t windows = 1;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t padding = 0;
  };
  // A box of pixels or of windows.
  struct Range {
    std::array<int64_t, 3> first;
    std::array<int64_t, 3> size;

    int64_t count() const { return size[0] * size[1] * size[2]; }
    std::array<int64_t, 3> operator[](int64_t i) const {
      return {first[0] + i / size[2] / size[1],
              first[1] + i / size[2] % size[1], first[2] + i % size[2]};
    }
  };

  Kind kind;
  // The relative error of adding a window's share to dx itself, or 0 if the
  // plan sums the shares first.
  double atomic_error = 0;
  std::array<Axis, 3> axes;

  int64_t IndexOf(int64_t plane, const std::array<int64_t, 3>& at,
                  int64_t Axis::* size) const {
    for (size_t axis = 0; axis < 3; ++axis)
      plane = plane * (axes[axis].*size) + at[axis];
    return plane;
  }

  Range PixelsOf(const std::array<int64_t, 3>& window) const {
    Range pixels{};
    for (size_t i = 0; i < 3; ++i) {
      const int64_t start = window[i] * axes[i].stride - axes[i].padding;
      pixels.first[i] = std::max<int64_t>(start, 0);
      pixels.size[i] =
          std::min(start + axes[i].taps, axes[i].size) - pixels.first[i];
    }
    return pixels;
  }

  // Returns the share of a window's gradient that goes to the element `own`. If
  // several elements are the maximum, any of them may get it.
  Interval Share(int64_t own, int64_t plane, const Range& pixels,
                 const Interval& gradient) const {
    if (kind == Kind::kAverageOfImage)
      return gradient / static_cast<double>(pixels.count());
    if (kind == Kind::kAverageWithPadding)
      return gradient /
             static_cast<double>(axes[0].taps * axes[1].taps * axes[2].taps);
    double others = -HUGE_VAL;
    for (int64_t i = 0; i < pixels.count(); ++i) {
      const int64_t index = IndexOf(plane, pixels[i], &Axis::size);
      if (!x[index].finite()) return {NAN};
      if (index != own) others = std::max(others, x[index].value);
    }
    return IfPositive({x[own].value - others, 0x1p-126}, gradient);
  }

  void operator()(int64_t own) const {
    int64_t plane = own;
    Range windows{};
    for (size_t i = 3; i-- > 0; plane /= axes[i].size) {
      const Axis& axis = axes[i];
      const int64_t padded = plane % axis.size + axis.padding;
      windows.first[i] =
          padded < axis.taps ? 0 : (padded - axis.taps) / axis.stride + 1;
      windows.size[i] = std::max<int64_t>(
          std::min(padded / axis.stride + 1, axis.windows) - windows.first[i],
          0);
    }
    IntervalSum sum;
    double magnitude = 0;
    for (int64_t i = 0; i < windows.count(); ++i) {
      const Interval share =
          Share(own, plane, PixelsOf(windows[i]),
                read(dy[IndexOf(plane, windows[i], &Axis::windows)]));
      sum.Add(share);
      magnitude += share.size();
    }
    Interval total = sum.Total();
    total.radius +=
        static_cast<double>(windows.count()) * atomic_error * magnitude;
    dx[own] = total.bound();
  }
};

ActivationGradientStep ActivationGradientOf(const Op& forward,
                                            const GradientArrays& arrays);
PoolingGradientStep PoolingGradientOf(const Node& forward,
                                      const GradientArrays& arrays);

template <typename Processor>
void EvaluateGradient(Processor& on) {
  const Node& node = on.node;
  const Node& forward = *node.forward;
  const int64_t count = ElementCount(node.out[0]->dim);
  const std::array arrays = {on.Load(forward.in[0]), on.Load(node.in[1]),
                             on.Load(node.in[0]),
                             on.template Allocate<Bound>(count)};
  const GradientArrays all = {IntervalReader(node.op->compute), arrays[0].get(),
                              arrays[1].get(), arrays[2].get(),
                              arrays[3].get()};
  if (forward.spec->family == Family::kResample) {
    PoolingGradientStep step = PoolingGradientOf(forward, all);
    if (on.numerics.regroups_terms)
      step.atomic_error = RoundingErrorOf(node.op->compute);
    if (on.numerics.narrows_sums)
      step.atomic_error = RoundingErrorOf(node.in[0]->type);
    on.Run(step, count);
  } else {
    on.Run(ActivationGradientOf(*forward.op, all), count);
  }
  on.Store(node.out[0], all.dx);
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_GRADIENT_STEPS_H_
