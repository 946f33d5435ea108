// Draws convolutions, matrix products, attention, norms, pooling, reductions
// and pointwise ops at the sizes that real models have.

#include "fuzz/generate/layers.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/graph/layout.h"
#include "fuzz/generate/common.h"

namespace tensorsift::generate {

namespace {

// Draws a layer's free size so that it reaches `limit`. Adding 1 to the size
// adds `unit` elements to the largest tensor. Real models have the size between
// `low` and `high`.
int64_t DrawFreeSize(Sketch& sketch, SizeLimit limit, int64_t unit, int64_t low,
                     int64_t high) {
  Rng& rng = sketch.rng();
  if (limit == SizeLimit::kGrid) {
    // A thread block handles one index of the axis or a tile of them, and a
    // grid has at most 65,535 blocks in its second and third dimensions.
    const auto tile = rng.Pick<int64_t>({1, 1, 1, 1, 8, 32, 64, 128});
    return 65536 * tile + rng.Pick<int64_t>({-tile, 0, 0, 1, 8, 464});
  }
  if (limit == SizeLimit::kIndex) {
    const int64_t last = DrawOverflowCount(rng, sketch.type) / unit;
    return std::max<int64_t>(
        last + rng.Pick<int64_t>({-1, 0, 1, 1, 8, last / 16 + 1}), 1);
  }
  const int64_t size = rng.LogBetween(low, high);
  return size >= 16 && rng.Chance(0.7) ? size / 8 * 8 : size;
}

int64_t DrawHiddenSize(Rng& rng) {
  if (rng.Chance(2 * kWholeRangeChance)) return 8 * DrawAnySize(rng, 2048);
  return rng.Pick({64, 128, 256, 512, 768, 1024, 1280, 2048, 3072, 4096, 4096,
                   5120, 7168, 8192});
}

// Draws a power of two, or now and then any number of channels.
int64_t DrawChannels(const Sketch& sketch) {
  Rng& rng = sketch.rng();
  return sketch.Widened(rng.Chance(0.85) ? int64_t{8} << rng.Between(0, 7)
                                         : 8 * DrawAnySize(rng, 256),
                        2048);
}

// The sizes of a batch of images or videos. The free axis stays at 1 until
// WithFreeSize draws it. That axis is the batch, or else the rows or frames of
// a sample.
struct Activations {
  Activations(Sketch& sketch, int axes, int64_t channels) {
    Rng& rng = sketch.rng();
    const int64_t width =
        sketch.Widened(rng.Pick({7, 14, 28, 32, 56, 64, 112, 128, 224, 256, 512,
                                 720, 1024, 1280}),
                       4096);
    // A height of 1 is how frameworks pass a signal with one axis.
    dim = {1, channels,
           rng.Draw<int64_t>({{8, width},
                              {1.5, width * 9 / 16 + 1},
                              {0.5, width * 16 / 9},
                              {1, 1}}),
           width};
    if (axes == 3)
      dim.insert(dim.begin() + 2,
                 sketch.Widened(rng.Pick({4, 8, 16, 17, 33}), 256));
    if (rng.Chance(0.6)) return;
    free_axis = 2;
    dim[0] = rng.Pick({1, 1, 2});
    dim[2] = 1;
    if (axes == 2) dim[3] = rng.Pick({64, 1024, 2048, 4096, 8192, 32800});
  }

  // Draws the free size, and returns all sizes. `widest` is the largest number
  // of channels that any tensor of the layer has for each of these pixels.
  Dims WithFreeSize(Sketch& sketch, SizeLimit limit, int64_t widest) {
    const int64_t unit = ElementCount(dim) / dim[1] * widest;
    dim[free_axis] = free_axis == 0
                         ? DrawFreeSize(sketch, limit, unit, 1, 1024)
                         : DrawFreeSize(sketch, limit, unit, 8,
                                        dim.size() == 5 ? 160 : 8192);
    return dim;
  }

  Dims dim;
  int free_axis = 0;
};

Dims DrawActivations(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  const int64_t channels = DrawChannels(sketch);
  return Activations(sketch, rng.Pick({2, 2, 2, 3}), channels)
      .WithFreeSize(sketch, limit, channels);
}

// Draws the sizes [batch, tokens, hidden] of a transformer's activations.
Dims DrawTokens(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  const int64_t hidden = DrawHiddenSize(rng);
  if (rng.Chance(0.3)) {
    const auto tokens = rng.Pick<int64_t>({1, 16, 77, 197, 512, 2048});
    return {DrawFreeSize(sketch, limit, tokens * hidden, 8, 1024), tokens,
            hidden};
  }
  const auto batch = rng.Pick<int64_t>({1, 1, 2, 8});
  return {batch, DrawFreeSize(sketch, limit, batch * hidden, 1024, 65536),
          hidden};
}

int AddConv(Sketch& sketch, SizeLimit limit, const std::string& name) {
  Rng& rng = sketch.rng();
  const int axes = sketch.fused ? 2 : rng.Pick({2, 2, 3});
  sketch.order = sketch.fused || rng.Chance(0.6) ? ChannelsLast : RowMajor;
  int64_t channels = DrawChannels(sketch);
  auto filters =
      rng.Pick({channels, channels, 2 * channels, 4 * channels,
                std::max<int64_t>(channels / 4, 8), DrawChannels(sketch)});
  int64_t taps = sketch.Widened(rng.Pick({1, 3, 3, 3}), 64);
  auto step = rng.Pick<int64_t>({1, 1, 1, 2});
  int64_t spread = taps == 3 && step == 1 ? rng.Pick({1, 1, 1, 1, 2}) : 1;
  int64_t groups = 1;
  if (!sketch.fused && rng.Chance(0.15)) {
    // This is a network's first convolution on RGB images, or the patch
    // embedding of a vision transformer.
    channels = 3;
    spread = 1;
    const int64_t patch = axes == 2 ? 16 : 2;
    std::tie(taps, step) = rng.Pick<std::pair<int64_t, int64_t>>(
        {{3, 1}, {3, 2}, {7, 2}, {4, 4}, {patch, patch}});
  } else if (!sketch.fused && rng.Chance(kGroupedConvChance)) {
    filters = channels = rng.Pick<int64_t>({channels, channels, channels, 2});
    const auto group_width = rng.Pick<int64_t>({1, 1, 1, 1, 4, 8, 16, 32});
    groups = channels % group_width == 0 ? channels / group_width : channels;
    taps = sketch.Widened(rng.Pick({3, 3, 3, axes == 2 ? 7 : 3, 5}), 64);
  }
  const int64_t pad =
      taps == step || rng.Chance(0.15) ? 0 : spread * (taps / 2);
  Dims x = Activations(sketch, axes, channels)
               .WithFreeSize(sketch, limit,
                             std::max(channels, filters / (step * step)));
  Dims w = {filters, channels / groups};
  Dims y = {x[0], filters};
  Dims padding(axes, pad);
  Dims stride(axes, step);
  for (int axis = 0; axis < axes; ++axis) {
    w.push_back(taps);
    // Video models often convolve each frame by itself, and no model convolves
    // an axis of size 1.
    if (x[axis + 2] == 1 || (axes == 3 && axis == 0 && rng.Chance(0.4))) {
      w.back() = stride[axis] = 1;
      padding[axis] = 0;
    }
    const int64_t window = (w.back() - 1) * spread + 1;
    x[axis + 2] = std::max(x[axis + 2], window);
    y.push_back((x[axis + 2] + 2 * padding[axis] - window) / stride[axis] + 1);
  }
  return ApplyConv(sketch,
                   {.name = name,
                    .attributes = {{"padding", padding},
                                   {"stride", stride},
                                   {"dilation", Dims(axes, spread)}}},
                   x, w, y);
}

int AddMatmul(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  int64_t batch = 1;
  int64_t m = 0;
  int64_t k = DrawHiddenSize(rng);
  int64_t n = DrawHiddenSize(rng);
  const bool batched = rng.Chance(0.3);
  if (batched) {
    // These sizes are those of the products within attention heads.
    m = rng.Pick({8, 16, 64, 197, 256, 1024, 2048});
    k = rng.Pick({16, 64, 128});
    n = rng.Pick({16, 64, 128, 256, 1024, 2048});
    if (rng.Chance(0.3)) std::swap(k, n);
    batch =
        DrawFreeSize(sketch, limit, std::max({m * n, m * k, k * n}), 8, 4096);
  } else {
    if (rng.Chance(0.4))
      n = rng.Pick({11008, 14336, 28672, 32000, 50257, 50304, 65536, 128256,
                    151936, 256000, 262144});
    m = DrawFreeSize(sketch, limit, std::max(n, k), 256, 65536);
    // A linear layer's two gradients sum over its outputs and over its tokens,
    // so those sizes take the place of k.
    if (!sketch.fused && rng.Chance(0.4)) std::swap(k, rng.Chance(0.5) ? n : m);
  }
  sketch.order = !sketch.fused && rng.Chance(0.2) ? ColumnMajor : RowMajor;
  const int a = sketch.Input({batch, m, k});
  sketch.order = rng.Chance(0.5) ? ColumnMajor : RowMajor;
  const int b = sketch.Input({rng.Chance(0.15) ? 1 : batch, k, n});
  sketch.order = RowMajor;
  return sketch.Apply({.name = "matmul"}, {a, b}, {batch, m, n});
}

void ConvLayer(Sketch& sketch, SizeLimit limit) {
  AddConv(sketch, limit, DrawConvName(sketch));
}

void MatmulLayer(Sketch& sketch, SizeLimit limit) { AddMatmul(sketch, limit); }

// Draws the sizes [batch, head, row, column] of q and of k.
std::pair<Dims, Dims> DrawAttentionShapes(Sketch& sketch, SizeLimit limit,
                                          bool backward) {
  Rng& rng = sketch.rng();
  const auto depth = rng.Pick<int64_t>(
      {64, 64, 128, 128, 128, 80, 256, 8 * rng.Between(1, 32)});
  const int64_t key_heads =
      sketch.Widened(rng.Pick({1, 1, 2, 4, 8, 8, 12, 16, 32}), 128);
  const int64_t heads =
      key_heads * sketch.Widened(rng.Pick({1, 1, 1, 4, 8}), 64);
  int64_t batch = sketch.Widened(rng.Pick({1, 1, 2, 4}), 64);
  int64_t rows = 0;
  int64_t keys = 0;
  switch (rng.Below(4)) {
    case 0:  // Many short sequences.
      rows = keys = rng.Pick<int64_t>(
          {16, 49, 64, 128, 197, 512, 1024, rng.Between(2, 2048)});
      batch = DrawFreeSize(sketch, limit, heads * rows * depth, 8, 1024);
      break;
    case 1:  // A few tokens against a long cache.
      rows = rng.Pick({backward ? 64 : 1, backward ? 128 : 1, 16, 128});
      keys =
          DrawFreeSize(sketch, limit, batch * key_heads * depth, 8192, 1 << 18);
      break;
    case 2:  // The pixels of a video against a prompt.
      keys = rng.Pick({64, 77, 128, 256, 512});
      rows = DrawFreeSize(sketch, limit, batch * heads * depth, 4096, 1 << 17);
      break;
    default:  // A long context: only the matrix of scores reaches the limit.
      rows = keys =
          limit == SizeLimit::kIndex
              ? rng.Pick({46336, 46341, 46464, 65536})
              : DrawFreeSize(sketch, limit, batch * heads * depth, 1024, 32768);
  }
  return {{batch, heads, rows, depth}, {batch, key_heads, keys, depth}};
}

int64_t DrawWindow(const Sketch& sketch, int64_t keys) {
  return sketch.rng().Pick<int64_t>(
      {128, 1024, 4096, DrawAnySize(sketch.rng(), keys)});
}

void AttentionLayer(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  const bool backward = rng.Chance(0.5);
  sketch.type = rng.Pick({DataType::kF16, DataType::kBf16});
  const auto [q, k] = DrawAttentionShapes(sketch, limit, backward);
  Op op{.name = backward ? "sdpa_backward" : "sdpa"};
  // The case's JSON lists the length of every sequence, so only small batches
  // get lengths, or the features that need them.
  constexpr int64_t kMostLengths = 64;
  if (q[0] <= kMostLengths && rng.Chance(0.45)) {
    AddAttention(sketch, op.name, q, k);
    return;
  }
  op.attributes["scale"] = static_cast<double>(
      static_cast<float>(1 / std::sqrt(static_cast<double>(q[3]))));
  if (q[2] > 1 && q[2] <= k[2] && rng.Chance(0.5)) {
    op.attributes["causal"] = true;
    if (q[2] < k[2]) op.attributes["diagonal"] = "bottom_right";
    if (rng.Chance(0.25))
      op.attributes["left_bound"] = DrawWindow(sketch, k[2]);
  } else if (q[2] == k[2] && rng.Chance(0.3)) {
    // An encoder's window reaches to both sides.
    for (const char* name : {"left_bound", "right_bound"})
      op.attributes[name] = DrawWindow(sketch, k[2]);
  }
  if (rng.Chance(0.6)) sketch.order = RowsBeforeHeads;
  std::vector<int> in = {sketch.Input(q), sketch.Input(k), sketch.Input(k)};
  std::vector<int> out = {sketch.Result(q)};
  if (backward) {
    in.insert(in.end(), {sketch.Input(q), sketch.Input(q)});
    out.insert(out.end(), {sketch.Result(k), sketch.Result(k)});
  }
  sketch.order = RowMajor;
  sketch.type = DataType::kF32;
  const Dims stats = {q[0], q[1], q[2], 1};
  if (backward) {
    in.push_back(sketch.Input(stats));
  } else if (rng.Chance(0.5)) {
    op.attributes["stats"] = sketch[sketch.Result(stats)].name;
  }
  sketch.Connect(op, in, out);
}

void NormLayer(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  const std::string pass = rng.Chance(0.35) ? "_backward" : "";
  if (rng.Chance(0.3)) {
    sketch.order = ChannelsLast;
    const std::string name = rng.Pick({"batchnorm", "instancenorm"});
    AppendNorm(sketch, name + pass,
               sketch.Input(DrawActivations(sketch, limit)));
    return;
  }
  const std::string name = rng.Pick({"layernorm", "rmsnorm"});
  Dims x = DrawTokens(sketch, limit);
  if (rng.Chance(0.6)) x = {x[0] * x[1], x[2], 1, 1};
  AppendNorm(sketch, name + pass, sketch.Input(x));
}

void PoolingLayer(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  sketch.order =
      sketch.documented() || rng.Chance(0.5) ? ChannelsLast : RowMajor;
  Dims dim = DrawActivations(sketch, limit);
  const int x = sketch.Input(dim);
  const size_t axes = dim.size() - 2;
  const auto taps = rng.Pick<int64_t>({2, 3});
  const auto step = rng.Pick<int64_t>({2, 2, 2, 1});
  const int64_t pad = taps - 2;
  for (size_t axis = 2; axis < dim.size(); ++axis)
    dim[axis] = (dim[axis] + 2 * pad - taps) / step + 1;
  const std::string mode =
      rng.Among(FindOpSpec("resample")->FindAttribute("mode")->choices);
  Op op{.name = "resample",
        .attributes = {{"mode", mode},
                       {"window", Dims(axes, taps)},
                       {"stride", Dims(axes, step)},
                       {"padding", Dims(axes, pad)}}};
  if (mode == "maxpool") op.attributes["padding_mode"] = "neg_inf";
  sketch.Apply(op, {x}, dim);
}

void ReductionLayer(Sketch& sketch, SizeLimit limit) {
  sketch.order = ChannelsLast;
  const int x = sketch.Input(DrawActivations(sketch, limit));
  sketch.PreferPacked(x);
  AppendReduction(sketch, x);
}

// Applies a bias or a scale: a vector along the axis that varies fastest in
// memory.
int ApplyWithVector(Sketch& sketch, const char* mode, int x) {
  const Dims whole = sketch[x].dim;
  const int axis = sketch.order(static_cast<int>(whole.size())).back();
  return sketch.ApplyPointwise(mode,
                               {x, sketch.Input(VectorAlong(whole, axis))});
}

// Applies a binary op to `x` and a new input of the same sizes: a residual, a
// gate or an activation's gradient.
int ApplyWithFullOperand(Sketch& sketch, const char* mode, int x) {
  return sketch.ApplyPointwise(mode, {x, sketch.Input(Dims(sketch[x].dim))});
}

int AddActivation(Sketch& sketch, int x) {
  return sketch.ApplyPointwise(
      sketch.rng().Pick({"relu_fwd", "relu_fwd", "gelu_fwd",
                         "gelu_approx_tanh_fwd", "swish_fwd"}),
      {x});
}

void PointwiseLayer(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  const bool images = rng.Chance(0.6);
  if (images) sketch.order = ChannelsLast;
  const int x = sketch.Input(images ? DrawActivations(sketch, limit)
                                    : DrawTokens(sketch, limit));
  switch (rng.Below(4)) {
    case 0:
      AddActivation(sketch, x);
      break;
    case 1:
      ApplyWithVector(sketch, rng.Pick({"add", "mul"}), x);
      break;
    case 2:
      ApplyWithFullOperand(sketch, rng.Pick({"add", "add", "mul", "relu_bwd"}),
                           x);
      break;
    default:  // A gated unit, as in SwiGLU.
      const int gate = AddActivation(sketch, x);
      sketch[gate].type = DataType::kF32;
      ApplyWithFullOperand(sketch, "mul", gate);
  }
}

// Draws a matrix product or a convolution, followed by a bias, a residual or an
// activation.
void FusedLayer(Sketch& sketch, SizeLimit limit) {
  Rng& rng = sketch.rng();
  sketch.fused = true;
  int y = rng.Chance(0.5) ? AddMatmul(sketch, limit)
                          : AddConv(sketch, limit, "conv_fprop");
  // Compilers fuse the conversions of a matrix product's operands into it.
  for (int operand : {0, 1}) {
    if (sketch[y].rank() == 3 && rng.Chance(0.3))
      CastInto(sketch, operand,
               rng.Pick({DataType::kI8, DataType::kF16, DataType::kBf16}));
  }
  const auto as_intermediate = [&] {
    sketch[y].type = DataType::kF32;
    return y;
  };
  const bool activates = rng.Chance(0.6);
  if (!activates || rng.Chance(0.6))
    y = ApplyWithVector(sketch, "add", as_intermediate());
  if (rng.Chance(0.2))
    y = ApplyWithFullOperand(sketch, "add", as_intermediate());
  if (activates) AddActivation(sketch, as_intermediate());
}

}  // namespace

LayerGenerator DrawLayer(Rng& rng) {
  return rng.Draw<LayerGenerator>({{6, ConvLayer},
                                   {2.5, MatmulLayer},
                                   {5, AttentionLayer},
                                   {2, NormLayer},
                                   {1, PoolingLayer},
                                   {1, ReductionLayer},
                                   {1.5, PointwiseLayer},
                                   {2, FusedLayer}});
}

int64_t DrawOverflowCount(Rng& rng, DataType type) {
  const int64_t count = int64_t{1} << rng.Pick({31, 31, 32});
  return rng.Chance(0.35) ? count / ElementBytes(type) : count;
}

}  // namespace tensorsift::generate
