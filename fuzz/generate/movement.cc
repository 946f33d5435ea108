// Generates the ops that only move data: slice, reshape, transpose and
// concatenate. cuDNN runs most of them only inside a fusion, so each is drawn
// next to another op.

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/graph/layout.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

// SliceInto, ReshapeInto and TransposeInto each turn the graph's input `input`
// into the result of a new op, which reads a new input.

void SliceInto(Sketch& sketch, int input) {
  Rng& rng = sketch.rng();
  const Dims dim = sketch[input].dim;
  const AxisOrder order = OrderOf(sketch[input]);
  Dims whole = dim;
  Dims start(dim.size());
  Dims limit = dim;
  Dims step(dim.size(), 1);
  for (size_t axis = 0; axis < dim.size(); ++axis) {
    if (rng.Chance(0.4)) continue;
    const bool aligned = std::cmp_equal(axis, order.back()) &&
                         (sketch.documented() || rng.Chance(0.7));
    if (!sketch.documented() && rng.Chance(0.2))
      step[axis] = rng.Pick<int64_t>({2, 2, rng.Between(3, 9)});
    start[axis] = (aligned ? 8 : 1) * sketch.Widened(rng.Between(0, 2), 64);
    limit[axis] = start[axis] + dim[axis] * step[axis];
    whole[axis] = limit[axis] + (aligned ? 8 : 1) * rng.Between(0, 1);
  }
  Op op{.name = "slice", .attributes = {{"start", start}, {"limit", limit}}};
  if (std::ranges::max(step) > 1) op.attributes["step"] = step;
  const int source = sketch.Input(whole);
  sketch[source].stride = PackedStrides(whole, order);
  sketch.Connect(op, {source}, {input});
}

void ReshapeInto(Sketch& sketch, int input) {
  Rng& rng = sketch.rng();
  Dims dim = sketch[input].dim;
  AxisOrder order = OrderOf(sketch[input]);
  Op op{.name = "reshape"};
  // The reshape either swaps two axes or splits one axis into two.
  const int axis = rng.Below(dim.size());
  const int other = rng.Below(dim.size());
  if (rng.Chance(0.5)) {
    std::swap(dim[axis], dim[other]);
    std::iter_swap(std::ranges::find(order, axis),
                   std::ranges::find(order, other));
  } else if (axis != other) {
    dim[axis] *= std::exchange(dim[other], 1);
  }
  if (rng.Chance(0.25)) op.attributes["logical"] = true;
  const int source = sketch.Input(dim);
  sketch[source].stride = PackedStrides(dim, order);
  sketch.KeepLayout(source);
  sketch.Connect(op, {source}, {input});
}

void TransposeInto(Sketch& sketch, int input) {
  Dims permutation(sketch[input].rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  sketch.rng().Shuffle(permutation);
  Dims dim(permutation.size());
  for (size_t axis = 0; axis < dim.size(); ++axis)
    dim[permutation[axis]] = sketch[input].dim[axis];
  sketch.Connect(
      {.name = "transpose", .attributes = {{"permutation", permutation}}},
      {sketch.Input(dim)}, {input});
}

int AppendConcatenate(Sketch& sketch, int x) {
  Rng& rng = sketch.rng();
  Dims whole = sketch[x].dim;
  const int64_t axis =
      whole.size() > 1 && rng.Chance(0.85) ? 1 : rng.Below(whole.size());
  std::vector<int> in = {x};
  for (int64_t more = sketch.Widened(rng.Pick({1, 1, 1, 2}), 16); more > 0;
       --more) {
    Dims dim = whole;
    dim[axis] = axis == 1 ? sketch.VectorSize(32) : sketch.Size(4);
    whole[axis] += dim[axis];
    in.push_back(sketch.Input(dim));
  }
  Op op{.name = "concatenate", .attributes = {{"axis", axis}}};
  if (rng.Chance(0.7))
    op.attributes["in_place"] = rng.Between(1, std::ssize(in) - 1);
  if (rng.Chance(0.2) && in.size() == 2) {
    std::swap(in[0], in[1]);
    if (op.attributes.contains("in_place"))
      op.attributes["in_place"] = int64_t{0};
  }
  return sketch.Apply(op, in, whole);
}

}  // namespace

int DrawMovement(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.fused = true;
  if (rng.Chance(0.2)) {
    const int x = rng.Chance(1 - kNoEngineChance)
                      ? DrawConvForward(sketch)
                      : DrawPointwiseInput(sketch, kMostPointwiseElements);
    return AppendConcatenate(
        sketch,
        rng.Chance(0.5) ? AppendPointwise(sketch, x, /*exact=*/true) : x);
  }
  const int y =
      rng.Pick({DrawMatmul, DrawMatmul, DrawMatmul, DrawMatmul, DrawConvForward,
                DrawConvForward, DrawBroadcast})(sketch);
  const auto move_into =
      rng.Draw<void (*)(Sketch&, int)>({{1, SliceInto},
                                        {kNoEngineChance, ReshapeInto},
                                        {kNoEngineChance, TransposeInto}});
  move_into(sketch, 0);
  return rng.Chance(0.3) ? AppendPointwise(sketch, y, /*exact=*/true) : y;
}

}  // namespace tensorsift::generate
