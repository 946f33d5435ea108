// Generates pooling and upsampling.

#include <algorithm>

#include "engine/graph/layout.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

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
    // The whole axis is the window of a global pooling.
    taps.push_back(sketch.Widened(
        rng.Pick<int64_t>({1, 2, 2, 3, 3, 4, 5, dim[axis]}), 64));
    stride.push_back(sketch.Widened(
        rng.Pick<int64_t>({1, 2, taps.back(), rng.Between(1, 5)}), 64));
    before.push_back(rng.Pick<int64_t>(
        {0, 0, taps.back() / 2, rng.Between(0, taps.back())}));
    after.push_back(!sketch.is_legacy() && rng.Chance(kAsymmetricPaddingChance)
                        ? rng.Between(0, taps.back())
                        : before.back());
    const int64_t padded = dim[axis] + before.back() + after.back();
    taps.back() = std::min(taps.back(), padded);
    dim[axis] = (padded - taps.back()) / stride.back() + 1;
  }
  Op op{.name = "resample",
        .attributes = {{"mode", mode},
                       {"window", taps},
                       {"stride", stride},
                       {"padding", before}}};
  if (after != before) op.attributes["post_padding"] = after;
  if (!sketch.documented() && rng.Chance(kNoEngineChance)) {
    op.attributes["padding_mode"] =
        max ? rng.Pick({"zero", "edge_val"}) : "edge_val";
  } else if (max) {
    op.attributes["padding_mode"] = "neg_inf";
  }
  if (max && !sketch.is_legacy() && rng.Chance(0.5)) {
    using enum DataType;
    const DataType narrowest = ElementCount(taps) <= 128 ? kI8 : kI32;
    const auto type =
        rng.Draw<DataType>({{8, narrowest}, {1, kI32}, {0.5, kI64}});
    op.attributes["index"] = sketch[sketch.Result(dim, type)].name;
  }
  return sketch.Apply(op, {x}, dim);
}

int DrawResample(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (rng.Chance(0.12)) {
    const bool usual = sketch.documented() || rng.Chance(0.5);
    if (usual) sketch.type = DataType::kF32;
    sketch.order = ChannelsLast;
    const Dims dim = sketch.Shape(4, kMostImageElements);
    return sketch.Apply({.name = usual || rng.Chance(0.5) ? "upsample_bilinear"
                                                          : "upsample_nearest"},
                        {sketch.Input(dim)},
                        {dim[0], dim[1], 2 * dim[2], 2 * dim[3]});
  }
  // Channels first is common here, because only the pooling engines for that
  // order accept odd strides.
  const bool channels_first =
      !sketch.documented() && !sketch.fused && rng.Chance(0.6);
  sketch.order = channels_first ? RowMajor : ChannelsLast;
  sketch.odd_tensors = channels_first ? kManyOddTensors : kFewOddTensors;
  const int rank =
      sketch.documented() ? rng.Pick({4, 4, 5}) : rng.Pick({3, 4, 4, 4, 5});
  // Quantized models pool their integers and their FP8.
  if (!sketch.documented() && rng.Chance(0.12))
    sketch.type = rng.Pick(
        {DataType::kI8, DataType::kI8, DataType::kE4m3, DataType::kI32});
  return AppendResample(sketch,
                        sketch.Input(sketch.Shape(rank, kMostImageElements)));
}

}  // namespace tensorsift::generate
