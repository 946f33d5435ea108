// The affine grid, bilinear sampling and their gradients, with their error
// bounds. The steps are also compiled for the GPU.
//
// A grid's coordinates are x and then y. They are -1 at the centre of the first
// pixel and 1 at that of the last, and all pixels outside the image are 0.

#ifndef TENSORSIFT_ORACLE_GRID_STEPS_H_
#define TENSORSIFT_ORACLE_GRID_STEPS_H_

#include <algorithm>
#include <array>

#include "engine/graph/layout.h"
#include "oracle/processor.h"

namespace tensorsift::oracle {

struct AffineGridStep {
  IntervalReader read;
  int64_t height;
  int64_t width;
  bool is_backward;
  const Bound* input;  // Theta, or the gradient of the grid.
  Bound* result;

  // Returns what a column of theta is multiplied by at a pixel: its x, its y,
  // or 1.
  Interval Basis(int64_t pixel, int64_t column) const {
    if (column == 2) return {1};
    const auto index =
        static_cast<double>(column == 0 ? pixel % width : pixel / width);
    const auto last = static_cast<double>((column == 0 ? width : height) - 1);
    return {2 * index / last - 1, 4 * read.unit, read.unit};
  }

  void operator()(int64_t i) const {
    const int64_t pixels = height * width;
    IntervalSum sum;
    if (is_backward) {
      const Bound* first = input + i / 6 * pixels * 2 + i / 3 % 2;
      for (int64_t pixel = 0; pixel < pixels; ++pixel)
        sum.Add(read(first[2 * pixel]) * Basis(pixel, i % 3));
    } else {
      const Bound* row = input + i / (2 * pixels) * 6 + i % 2 * 3;
      for (int64_t column = 0; column < 3; ++column)
        sum.Add(read(row[column]) * Basis(i / 2 % pixels, column));
    }
    result[i] = sum.Total().bound();
  }
};

// A coordinate in pixels, and the pixels along its axis that it may give
// weight.
struct SampledAxis {
  SampledAxis(const Interval& coordinate, int64_t size)
      : half_extent(static_cast<double>(size - 1) / 2),
        at((coordinate + Interval{1}) * Interval{half_extent}) {
    at.radius += at.unit * half_extent;
    if (!is_defined()) return;
    const auto clamped = [&](double pixel) {
      return static_cast<int64_t>(
          std::clamp(pixel, 0.0, static_cast<double>(size)));
    };
    first = clamped(std::floor(at.value - at.radius));
    end = clamped(std::floor(at.value + at.radius) + 2);
  }

  bool is_defined() const { return at.size() < HUGE_VAL; }
  double DistanceTo(int64_t pixel) const {
    return at.value - static_cast<double>(pixel);
  }
  Interval Weight(int64_t pixel) const {
    return {std::max(1 - std::abs(DistanceTo(pixel)), 0.0), at.radius + at.unit,
            at.unit};
  }
  // Returns the derivative of the weight by the grid's coordinate. It jumps at
  // the pixel and at both its neighbours.
  Interval Slope(int64_t pixel) const {
    const double distance = std::abs(DistanceTo(pixel));
    if (distance <= at.radius) return {0, half_extent, at.unit};
    return IfPositive(
        {1 - distance, at.radius},
        {DistanceTo(pixel) > 0 ? -half_extent : half_extent, 0, at.unit});
  }

  double half_extent;
  Interval at;
  int64_t first = 0;
  int64_t end = 0;
};

// The sum of the contributions to one element of dx, which many threads add to.
struct ScatteredSum {
  double value;
  double radius;
  double magnitude;
  double terms;
};

// What the steps of sampling share. A sample is a pixel of the grid.
struct GridSampling {
  IntervalReader read;
  int64_t channels;
  int64_t height;
  int64_t width;
  int64_t samples;  // The number of samples for each image.
  const Bound* x;
  const Bound* grid;
  const Bound* dy;  // Null in the forward pass.

  // Returns the x and y of a sample, which is counted over all images.
  std::array<SampledAxis, 2> AxesOf(int64_t sample) const {
    return {SampledAxis(read(grid[2 * sample]), width),
            SampledAxis(read(grid[2 * sample + 1]), height)};
  }
  // Returns the sample of an element of y.
  int64_t SampleOf(int64_t i) const {
    return i / (channels * samples) * samples + i % samples;
  }
  // Returns the value of one channel of one image at a sample, or its
  // derivative by the coordinate `derived`, which is 0 for x and 1 for y.
  [[gnu::noinline]] Interval Sample(int64_t plane,
                                    const std::array<SampledAxis, 2>& axes,
                                    int64_t derived = -1) const {
    const auto& [across, down] = axes;
    if (!across.is_defined() || !down.is_defined()) return {NAN};
    IntervalSum sum;
    for (int64_t row = down.first; row < down.end; ++row) {
      for (int64_t column = across.first; column < across.end; ++column)
        sum.Add(read(x[(plane * height + row) * width + column]) *
                (derived == 0 ? across.Slope(column) : across.Weight(column)) *
                (derived == 1 ? down.Slope(row) : down.Weight(row)));
    }
    return sum.Total();
  }
};

struct GridSampleStep : GridSampling {
  Bound* y;

  void operator()(int64_t i) const {
    y[i] = Sample(i / samples, AxesOf(SampleOf(i))).bound();
  }
};

struct GridGradientStep : GridSampling {
  Bound* dgrid;

  void operator()(int64_t i) const {
    const int64_t sample = i / 2;
    const std::array<SampledAxis, 2> axes = AxesOf(sample);
    IntervalSum sum;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t plane = sample / samples * channels + channel;
      sum.Add(read(dy[plane * samples + sample % samples]) *
              Sample(plane, axes, i % 2));
    }
    dgrid[i] = sum.Total().bound();
  }
};

// Adds one element of dy to the pixels that its sample reads.
struct GridScatterStep : GridSampling {
  ScatteredSum* sums;
  // For each plane, how many of its samples have an undefined coordinate.
  double* undefined;

  static void Add(double& total, double more) {
    __atomic_fetch_add(&total, more, __ATOMIC_RELAXED);
  }

  void operator()(int64_t i) const {
    const int64_t plane = i / samples;
    const auto [across, down] = AxesOf(SampleOf(i));
    if (!across.is_defined() || !down.is_defined())
      return Add(undefined[plane], 1);
    for (int64_t row = down.first; row < down.end; ++row) {
      for (int64_t column = across.first; column < across.end; ++column) {
        const Interval term =
            read(dy[i]) * across.Weight(column) * down.Weight(row);
        ScatteredSum& sum = sums[(plane * height + row) * width + column];
        Add(sum.value, term.value);
        Add(sum.radius, term.radius);
        Add(sum.magnitude, term.size());
        Add(sum.terms, 1);
      }
    }
  }
};

// Turns the scattered sums into dx. A kernel adds each term to dx itself, so
// the sum is held in the type of dx.
struct GridImageGradientStep {
  const ScatteredSum* sums;
  const double* undefined;
  int64_t pixels;
  Accumulator accumulator;
  Bound* dx;

  void operator()(int64_t i) const {
    const ScatteredSum& sum = sums[i];
    const double error = accumulator.Error(
        sum.value, sum.magnitude, static_cast<int64_t>(sum.terms), false);
    dx[i] = undefined[i / pixels] > 0
                ? Bound::Undefined()
                : Bound::Around(sum.value, sum.radius + error);
  }
};

template <typename Processor>
void EvaluateAffineGrid(Processor& on) {
  const Node& node = on.node;
  const bool is_backward = node.in[0]->rank() == 4;
  const Dims& grid = (is_backward ? node.in[0] : node.out[0])->dim;
  const int64_t count = ElementCount(node.out[0]->dim);
  const Array<Bound> result = on.template Allocate<Bound>(count);
  on.Run(AffineGridStep{IntervalReader(node.op->compute), grid[1], grid[2],
                        is_backward, on.Load(node.in[0]).get(), result.get()},
         count);
  on.Store(node.out[0], result.get());
}

template <typename Processor>
void EvaluateGrid(Processor& on) {
  const Node& node = on.node;
  if (node.in.size() == 1) return EvaluateAffineGrid(on);
  const Tensor& image = *node.in.end()[-2];
  const Tensor& coordinates = *node.in.back();
  const Array<Bound> x = on.Load(&image);
  const Array<Bound> grid = on.Load(&coordinates);
  const Array<Bound> dy = on.Load(node.in.size() == 3 ? node.in[0] : nullptr);
  const GridSampling sampling = {IntervalReader(node.op->compute),
                                 image.dim[1],
                                 image.dim[2],
                                 image.dim[3],
                                 coordinates.dim[1] * coordinates.dim[2],
                                 x.get(),
                                 grid.get(),
                                 dy.get()};
  const int64_t planes = image.dim[0] * image.dim[1];
  const int64_t count = ElementCount(node.out[0]->dim);
  const Array<Bound> result = on.template Allocate<Bound>(count);
  if (node.in.size() == 2) {
    on.Run(GridSampleStep{sampling, result.get()}, count);
    return on.Store(node.out[0], result.get());
  }
  const Array<ScatteredSum> sums = on.template Allocate<ScatteredSum>(count);
  const Array<double> undefined = on.template Allocate<double>(planes);
  on.Run(GridScatterStep{sampling, sums.get(), undefined.get()},
         planes * sampling.samples);
  Accumulator accumulator(node.op->compute);
  accumulator.NarrowTo(image.type);
  on.Run(GridImageGradientStep{sums.get(), undefined.get(), count / planes,
                               accumulator, result.get()},
         count);
  on.Store(node.out[0], result.get());
  const Array<Bound> dgrid =
      on.template Allocate<Bound>(ElementCount(coordinates.dim));
  on.Run(GridGradientStep{sampling, dgrid.get()},
         ElementCount(coordinates.dim));
  on.Store(node.out[1], dgrid.get());
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_GRID_STEPS_H_
