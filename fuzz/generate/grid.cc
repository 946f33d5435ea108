// Generates the two halves of a spatial transformer, and their backward passes.

#include <algorithm>

#include "fuzz/generate/common.h"
#include "fuzz/generate/legacy.h"

namespace tensorsift::generate {

int DrawAffineGrid(Sketch& sketch) {
  // These calls have no descriptor with strides.
  sketch.odd_tensors = 0;
  const Dims theta = {sketch.Widened(sketch.Size(9), 1024), 2, 3};
  const auto side = [&] {
    return std::max<int64_t>(sketch.Widened(sketch.Size(66), 2048), 2);
  };
  const Dims grid = {theta[0], side(), side(), 2};
  return sketch.rng().Chance(0.5)
             ? sketch.Apply({.name = "affine_grid"}, {sketch.Input(theta)},
                            grid)
             : sketch.Apply({.name = "affine_grid_backward"},
                            {sketch.Input(grid)}, theta);
}

int DrawGridSample(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const Sketch::Order image_order =
      sketch.documented() || rng.Chance(0.7) ? RowMajor : ChannelsLast;
  sketch.order = image_order;
  const Dims x = sketch.Shape(4, kMostImageElements / 4);
  const bool keeps_size = rng.Chance(0.3);
  const Dims y = {x[0], x[1],
                  keeps_size ? x[2] : sketch.Widened(sketch.Size(9), 512),
                  keeps_size ? x[3] : sketch.Widened(sketch.Size(17), 512)};
  const Dims coordinates = {y[0], y[2], y[3], 2};
  const int image = sketch.Input(x);
  sketch.order = RowMajor;
  const int grid = sketch.Input(coordinates);
  sketch.KeepLayout(grid);
  sketch.order = image_order;
  if (rng.Chance(0.5))
    return AppendBlend(sketch,
                       sketch.Apply({.name = "grid_sample"}, {image, grid}, y));

  const int dy = sketch.Input(y);
  const int dx = sketch.Result(x);
  sketch.order = RowMajor;
  const int dgrid = sketch.Result(coordinates);
  sketch.Connect({.name = "grid_sample_backward"}, {dy, image, grid},
                 {dx, dgrid});
  // The gradient of the grid is packed like the grid.
  const int last = AppendBlend(sketch, dgrid);
  for (int tensor = dgrid; tensor <= last; ++tensor) sketch.KeepLayout(tensor);
  sketch.order = image_order;
  return AppendBlend(sketch, dx);
}

}  // namespace tensorsift::generate
