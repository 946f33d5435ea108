// Generates convolutions and their two gradients, with groups, padding, strides
// and dilation.

#include <algorithm>
#include <utility>

#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

const char* DrawConvName(const Sketch& sketch) {
  // Few engines fuse a gradient with anything.
  return sketch.rng().Draw<const char*>(
      {{sketch.fused ? 8.0 : 2.0, "conv_fprop"},
       {1, "conv_dgrad"},
       {1, "conv_wgrad"}});
}

int ApplyConv(Sketch& sketch, Op op, const Dims& x, const Dims& w,
              const Dims& y) {
  // A gradient's first input is dy, which has the sizes of y. Its result has
  // the sizes of x for dgrad, and of w for wgrad.
  const bool dgrad = op.name == "conv_dgrad";
  const bool wgrad = op.name == "conv_wgrad";
  const int first = sketch.Input(dgrad || wgrad ? y : x);
  const int second = sketch.Input(wgrad ? x : w);
  return sketch.Apply(std::move(op), {first, second},
                      dgrad ? x : (wgrad ? w : y));
}

int DrawConv(Sketch& sketch) {
  return DrawConvOp(sketch, DrawConvName(sketch));
}

int DrawSameSizeConv(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const int axes = rng.Chance(0.85) ? 2 : 3;
  sketch.order = ChannelsLast;
  const int64_t channels = sketch.VectorSize(65);
  const bool depthwise = rng.Chance(kGroupedConvChance / 2);
  const int64_t reach = sketch.Widened(rng.Pick({0, 1, 1, 1, 2, 3}), 16);
  const int64_t spread = rng.Pick({1, 1, 1, 1, 2});
  Dims x = {sketch.Widened(sketch.Size(4), 256), channels};
  Dims w = {channels, depthwise ? 1 : channels};
  for (int axis = 0; axis < axes; ++axis) {
    x.push_back(sketch.Size(axes == 2 ? 33 : 9));
    w.push_back(2 * reach + 1);
  }
  return ApplyConv(sketch,
                   {.name = "conv_fprop",
                    .attributes = {{"padding", Dims(axes, reach * spread)},
                                   {"dilation", Dims(axes, spread)}}},
                   x, w, x);
}

int DrawConvOp(Sketch& sketch, const std::string& name) {
  Rng& rng = sketch.rng();
  int axes = sketch.documented() ? rng.Pick({2, 2, 2, 3})
                                 : rng.Pick({1, 2, 2, 2, 2, 2, 2, 3});
  // On Hopper, cuDNN fuses no 1-D convolution, and a 3-D one only in the
  // forward pass.
  if (sketch.fused && (axes == 1 || name != "conv_fprop") &&
      !rng.Chance(4 * kNoEngineChance))
    axes = 2;
  sketch.order = sketch.fused || rng.Chance(0.5) ? ChannelsLast : RowMajor;

  const int64_t groups = rng.Chance(kGroupedConvChance / (sketch.fused ? 5 : 1))
                             ? sketch.Widened(sketch.Size(33), 2048)
                             : 1;
  const int64_t widest = std::max<int64_t>(65 / groups, 1);
  const bool depthwise = groups > 1 && rng.Chance(0.5);
  const auto width = [&] {
    const int64_t size = sketch.Widened(sketch.Size(widest),
                                        std::max<int64_t>(4096 / groups, 1));
    return sketch.fused && widest >= sketch.vector_width
               ? sketch.InVectors(size)
               : size;
  };
  int64_t channels = depthwise ? 1 : width();
  int64_t filters = depthwise && rng.Chance(0.7) ? 1 : width();
  // Narrow groups with as many filters as channels have kernels of their own.
  if (groups > 1 && !depthwise && !sketch.tiny && rng.Chance(0.5))
    channels = filters = rng.Pick({2, 4, 4, 8, 16, 32});
  Dims x = {sketch.Widened(sketch.Size(4), 1024), channels * groups};
  Dims w = {filters * groups, channels};
  Dims y = {x[0], w[0]};

  Dims padding;
  Dims post_padding;
  Dims stride;
  Dims dilation;
  int64_t pixels =
      std::max<int64_t>(kMostImageElements / (x[0] * std::max(x[1], y[1])), 1);
  // Winograd and other special kernels take only square windows.
  const bool square = rng.Chance(0.5);
  const bool asymmetric =
      !sketch.is_legacy() && rng.Chance(kAsymmetricPaddingChance);
  for (int axis = 0; axis < axes; ++axis) {
    const bool unit_steps = rng.Chance(0.5);
    const bool same_as_last_axis = square && axis > 0;
    const int64_t filter_size =
        same_as_last_axis
            ? w.back()
            : sketch.Widened(rng.Pick<int64_t>(
                                 {1, 1, 2, 3, 3, 3, 4, 5, axes == 3 ? 1 : 7}),
                             square && axes > 1 ? 64 : 512);
    const int64_t drawn_stride =
        unit_steps ? 1
                   : sketch.Widened(
                         rng.Pick<int64_t>({1, 2, 2, 3, 4, filter_size}), 64);
    const int64_t drawn_dilation =
        unit_steps ? 1 : sketch.Widened(rng.Pick({1, 1, 2, 3}), 64);
    stride.push_back(same_as_last_axis ? stride.back() : drawn_stride);
    dilation.push_back(same_as_last_axis ? dilation.back() : drawn_dilation);
    const int64_t window = (filter_size - 1) * dilation.back() + 1;
    const int64_t pad = sketch.Widened(
        rng.Pick<int64_t>({0, 0, window / 2, window / 2, window - 1,
                           rng.Between(0, std::min<int64_t>(window + 1, 4))}),
        window + 16);
    padding.push_back(same_as_last_axis ? padding.back() : pad);
    post_padding.push_back(
        asymmetric
            ? sketch.Widened(rng.Between(0, std::min<int64_t>(window, 3)),
                             window + 16)
            : padding.back());
    const int64_t padded = padding.back() + post_padding.back();

    const int64_t drawn = sketch.Widened(
        sketch.Size(std::clamp<int64_t>(pixels >> (axes - axis - 1), 1, 66)),
        8192);
    const int64_t size = std::max(drawn, window - padded + rng.Between(0, 2));
    x.push_back(size);
    w.push_back(filter_size);
    y.push_back((size + padded - window) / stride.back() + 1);
    pixels = std::max<int64_t>(pixels / std::max(size, y.back()), 1);
  }
  Op op{.name = name,
        .attributes = {
            {"padding", padding}, {"stride", stride}, {"dilation", dilation}}};
  if (post_padding != padding) op.attributes["post_padding"] = post_padding;
  if (rng.Chance(sketch.fused ? 0.0125 : 0.1)) op.attributes["flip"] = true;
  return ApplyConv(sketch, op, x, w, y);
}

}  // namespace tensorsift::generate
