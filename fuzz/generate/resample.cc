#include <algorithm>

#include "engine/graph/layout.h"
#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

int AppendResample(Sketch& sketch, int x) {
  Rng& rng = sketch.rng();
  const std::string mode =
      rng.Among(FindOpSpec("resample")->FindAttribute("mode")->choices);
  const bool max = mode == "maxpool";
  Dims dim = sketch[x].dim;
  Dims taps;
  Dims stride;
  Dims before;
  Dims after;
  for (size_t axis = 2; axis < dim.size(); ++axis) {
    taps.push_back(rng.Pick({1, 2, 2, 3, 3, 4, 5}));
    stride.push_back(rng.Pick<int64_t>({1, 2, taps.back(), rng.Between(1, 5)}));
    before.push_back(rng.Pick<int64_t>(
        {0, 0, taps.back() / 2, rng.Between(0, taps.back())}));
    after.push_back(rng.Chance(policy::kAsymmetricPadding)
                        ? rng.Between(0, taps.back())
                        : before.back());
    taps.back() =
        std::min(taps.back(), dim[axis] + before.back() + after.back());
    dim[axis] = (dim[axis] + before.back() + after.back() - taps.back()) /
                    stride.back() +
                1;
  }
  Op op{.name = "resample",
        .attributes = {{"mode", mode},
                       {"window", taps},
                       {"stride", stride},
                       {"padding", before}}};
  if (after != before) op.attributes["post_padding"] = after;
  if (!sketch.documented() && rng.Chance(policy::kEngineless)) {
    op.attributes["padding_mode"] =
        max ? rng.Pick({"zero", "edge_val"}) : "edge_val";
  } else if (max) {
    op.attributes["padding_mode"] = "neg_inf";
  }
  if (max && rng.Chance(0.5)) {
    const int index = sketch.Result(dim);
    sketch[index].type = DataType::kI8;
    op.attributes["index"] = sketch[index].name;
  }
  return sketch.Apply(op, {x}, dim);
}

int DrawResample(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (rng.Chance(policy::kUpsampling)) {
    const bool usual = sketch.documented() || rng.Chance(0.5);
    if (usual) sketch.type = DataType::kF32;
    sketch.order = ChannelsLast;
    const Dims dim = sketch.Shape(4, policy::kConvElements);
    return sketch.Apply({.name = usual || rng.Chance(0.5) ? "upsample_bilinear"
                                                          : "upsample_nearest"},
                        {sketch.Input(dim)},
                        {dim[0], dim[1], 2 * dim[2], 2 * dim[3]});
  }
  const bool channels_first = !sketch.documented() && !sketch.fused &&
                              rng.Chance(policy::kPoolsChannelsFirst);
  sketch.order = channels_first ? RowMajor : ChannelsLast;
  sketch.odd_tensors =
      channels_first ? policy::kOddWhereTaken : policy::kOddWhereDeclined;
  const int rank =
      sketch.documented() ? rng.Pick({4, 4, 5}) : rng.Pick({3, 4, 4, 4, 5});
  return AppendResample(
      sketch, sketch.Input(sketch.Shape(rank, policy::kConvElements)));
}

}  // namespace tensorsift
