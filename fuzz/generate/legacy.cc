// Generates the focus `legacy`. This file chooses the call and its types, and
// draws the calls whose ops the graph API has too, except for batch norm.

#include "fuzz/generate/legacy.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/generate/common.h"

namespace tensorsift::generate {

namespace {

// The chance that a forward call is followed by its backward call.
constexpr double kBackwardCallChance = 0.55;

// Draws a scaling factor other than 1, or nothing.
std::optional<int> DrawFactor(Sketch& sketch, int rank, double chance) {
  Rng& rng = sketch.rng();
  if (!rng.Chance(chance)) return std::nullopt;
  return AddScalar(sketch, rank,
                   DrawReal(rng, {2.0, -1.0, 0.5, -0.25, 3.0, 0.1}));
}

int AppendScaling(Sketch& sketch, int x, std::optional<int> factor) {
  return factor ? sketch.ApplyPointwise("mul", {x, *factor}) : x;
}

// Adds an input with the sizes `whole`, scales it by `beta`, and returns the
// sum of that and `term`, which overwrites the input.
int AddToEarlierContents(Sketch& sketch, int term, const Dims& whole,
                         std::optional<int> beta) {
  const int earlier = sketch.Input(whole);
  const int sum = sketch.Apply(
      {.name = "add"}, {term, AppendScaling(sketch, earlier, beta)}, whole);
  sketch[sum].overwrites = sketch[earlier].name;
  sketch.KeepLayout(sum);
  return sum;
}

// Adds an input that is often broadcast to `whole`.
int DrawBroadcastInput(Sketch& sketch, const Dims& whole) {
  Rng& rng = sketch.rng();
  return sketch.Input(
      CollapseAxes(rng, whole, rng.Pick({"x", "x", "1x1", "1x", "", ""})));
}

Dims DrawLegacyShape(Sketch& sketch, int lowest_rank) {
  Rng& rng = sketch.rng();
  const int rank = std::max(
      lowest_rank,
      rng.Draw<int>({{0.5, 1},
                     {1, 2},
                     {1.5, 3},
                     {10, 4},
                     {3, 5},
                     {sketch.documented() ? 0 : 1.0, 6 + rng.Below(3)}}));
  sketch.order = rank > 3 && rng.Chance(0.5) ? ChannelsLast : RowMajor;
  return sketch.Shape(rank, kMostImageElements);
}

int DrawTransformTensor(Sketch& sketch) {
  const int x = DrawLegacyImage(sketch, 1);
  // Changing the layout is what programs mostly use this call for.
  if (sketch[x].rank() > 3 && sketch.rng().Chance(0.5))
    sketch.order = sketch.order == RowMajor ? ChannelsLast : RowMajor;
  return AppendBlend(sketch, sketch.ApplyPointwise("identity", {x}));
}

int DrawAddTensor(Sketch& sketch) {
  const Dims whole = DrawLegacyShape(sketch, 1);
  const auto rank = static_cast<int>(whole.size());
  const int x = DrawBroadcastInput(sketch, whole);
  const int term = AppendScaling(sketch, x, DrawFactor(sketch, rank, 0.4));
  return AddToEarlierContents(sketch, term, whole,
                              DrawFactor(sketch, rank, 0.4));
}

int DrawOpTensor(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const std::string name =
      rng.Pick({"add", "add", "mul", "mul", "min", "max", "sqrt"});
  const int a = DrawLegacyImage(sketch, 1);
  const Dims whole = sketch[a].dim;
  const int rank = sketch[a].rank();
  std::vector<int> in = {a};
  if (name != "sqrt") in.push_back(DrawBroadcastInput(sketch, whole));
  if (!sketch.documented() && rng.Chance(0.1)) std::ranges::reverse(in);
  const int first = in[0];
  for (int& operand : in)
    operand = AppendScaling(sketch, operand, DrawFactor(sketch, rank, 0.25));
  const int c = sketch.Apply({.name = name}, in, whole);
  if (rng.Chance(0.25))
    return AddToEarlierContents(sketch, c, whole,
                                DrawFactor(sketch, rank, 0.7));
  if (first == a && rng.Chance(0.2)) sketch[c].overwrites = sketch[a].name;
  return c;
}

int DrawReduceTensor(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const int x = DrawLegacyImage(sketch, 1);
  const std::string mode =
      rng.Among(FindOpSpec("reduction")->FindAttribute("mode")->choices);
  const Dims dim = CollapseAxes(
      rng, sketch[x].dim, rng.Pick({"1", "1x1", "x1x", "x1", "", "", ""}));
  return AppendBlend(sketch, sketch.Apply({.name = "reduction",
                                           .attributes = {{"mode", mode}}},
                                          {x}, dim));
}

// Makes y an output, and adds its gradient and the named op, which gives the
// gradient of x. Returns dy, and then that result.
std::pair<int, int> AppendBackwardOp(Sketch& sketch, const std::string& name,
                                     int x, int y) {
  sketch[y].output = true;
  const int dy = sketch.Input(Dims(sketch[y].dim));
  return {dy, sketch.Apply({.name = name}, {dy, y}, Dims(sketch[x].dim))};
}

int DrawActivation(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const int x = DrawLegacyImage(sketch, 1);
  Op op = DrawPointwiseOp(rng,
                          rng.Pick({"relu_fwd", "relu_fwd", "sigmoid_fwd",
                                    "tanh_fwd", "elu_fwd", "swish_fwd"}),
                          sketch[x].rank());
  // The descriptor has one coefficient, which programs always set.
  if (op.name == "elu_fwd")
    op.attributes["alpha"] = DrawReal(rng, {1.0, 0.5, -1.0});
  op.attributes.erase("lower_clip");
  op.attributes.erase("lower_clip_slope");
  const int y = sketch.Apply(op, {x}, Dims(sketch[x].dim));
  if (!rng.Chance(kBackwardCallChance))
    return AppendBlendOrOverwrite(sketch, y, x);
  const auto [dy, dx] = AppendBackwardOp(sketch, "activation_backward", x, y);
  return AppendBlendOrOverwrite(sketch, dx, dy);
}

int DrawLegacyPooling(Sketch& sketch) {
  const int x = DrawLegacyImage(sketch, 3);
  const int y = AppendResample(sketch, x);
  return AppendBlend(
      sketch, sketch.rng().Chance(kBackwardCallChance)
                  ? AppendBackwardOp(sketch, "resample_backward", x, y).second
                  : y);
}

// Draws a convolution of the form that the FFT and Winograd algorithms take:
// two axes, a square filter, unit strides and no dilation.
int DrawTransformableConv(Sketch& sketch, const std::string& name) {
  Rng& rng = sketch.rng();
  sketch.order = rng.Chance(0.75) ? RowMajor : ChannelsLast;
  const int64_t taps =
      sketch.Widened(rng.Pick({3, 3, 3, 3, 5, 5, 1, 2, 7, 11}), 33);
  const auto pad = rng.Pick<int64_t>({0, taps / 2, taps / 2, taps - 1});
  Dims x = {sketch.Widened(sketch.Size(4), 256),
            sketch.Widened(sketch.Size(16), 512)};
  Dims w = {sketch.Widened(sketch.Size(16), 512), x[1], taps, taps};
  Dims y = {x[0], w[0]};
  for (const int64_t largest : {33, 66}) {
    x.push_back(
        std::max(sketch.Widened(sketch.Size(largest), 512), taps - 2 * pad));
    y.push_back(x.back() + 2 * pad - taps + 1);
  }
  Op op{.name = name, .attributes = {{"padding", Dims{pad, pad}}}};
  if (rng.Chance(0.2)) op.attributes["flip"] = true;
  return ApplyConv(sketch, op, x, w, y);
}

int DrawLegacyConv(Sketch& sketch) {
  const std::string name =
      sketch.rng().Pick({"conv_fprop", "conv_dgrad", "conv_wgrad"});
  const int result = sketch.rng().Chance(0.35)
                         ? DrawTransformableConv(sketch, name)
                         : DrawConvOp(sketch, name);
  const int output = AppendBlend(sketch, result);
  // A filter's descriptor has no strides.
  if (name != "conv_wgrad") {
    sketch.KeepLayout(result - 1);
  } else {
    for (int tensor = result; tensor <= output; ++tensor)
      sketch.KeepLayout(tensor);
  }
  return output;
}

DataType DrawLegacyType(const Sketch& sketch) {
  using enum DataType;
  const double unlisted = sketch.documented() ? 0 : 1;
  return sketch.rng().Draw<DataType>({{8, kF16},
                                      {8, kF32},
                                      {3, kF64},
                                      {3 * unlisted, kBf16},
                                      {0.5 * unlisted, kI8},
                                      {0.3 * unlisted, kI32}});
}

// Gives all ops one compute type, which is mostly the usual one for the data.
void DrawLegacyCompute(Sketch& sketch) {
  Rng& rng = sketch.rng();
  DataType compute =
      sketch.type == DataType::kF64 ? DataType::kF64 : DataType::kF32;
  // Only the descriptors of these calls have a compute type.
  const bool is_chosen = std::ranges::any_of(sketch.graph().ops, [](auto& op) {
    return op.name == "rnn" || op.name == "reduction" ||
           op.name.starts_with("conv");
  });
  if (is_chosen && !sketch.documented() &&
      rng.Chance(sketch.type == DataType::kF16 ? 0.3 : 0.03))
    compute = IsFloat(sketch.type) && rng.Chance(0.8)
                  ? sketch.type
                  : rng.Pick({DataType::kF16, DataType::kF64});
  for (Op& op : sketch.graph().ops) op.compute = compute;
}

}  // namespace

int AddScalar(Sketch& sketch, int rank, double value) {
  const int scalar = sketch.Input(Dims(rank, 1), DataType::kF32);
  sketch[scalar].by_value = true;
  sketch[scalar].values = {value};
  return scalar;
}

int DrawLegacyImage(Sketch& sketch, int lowest_rank) {
  return sketch.Input(DrawLegacyShape(sketch, lowest_rank));
}

Factors DrawFactors(Sketch& sketch) {
  if (!sketch.rng().Chance(0.4)) return {};
  const int rank = sketch[0].rank();
  Factors factors = {.alpha = DrawFactor(sketch, rank, 0.6)};
  factors.adds_earlier_contents = !factors.alpha || sketch.rng().Chance(0.6);
  if (factors.adds_earlier_contents)
    factors.beta = DrawFactor(sketch, rank, 0.6);
  return factors;
}

int AppendBlend(Sketch& sketch, int result, const Factors& factors) {
  const int scaled = AppendScaling(sketch, result, factors.alpha);
  return factors.adds_earlier_contents
             ? AddToEarlierContents(sketch, scaled, Dims(sketch[result].dim),
                                    factors.beta)
             : scaled;
}

int AppendBlendOrOverwrite(Sketch& sketch, int result, int input) {
  const int output = AppendBlend(sketch, result);
  if (sketch[output].overwrites.empty() && sketch.rng().Chance(0.25))
    sketch[output].overwrites = sketch[input].name;
  return output;
}

int DrawLegacy(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.graph().api = Api::kLegacy;
  sketch.type = DrawLegacyType(sketch);
  const int output =
      rng.Draw<int (*)(Sketch&)>({{5, DrawLegacyBatchNorm},
                                  {5, DrawRnn},
                                  {1.5, DrawCtcLoss},
                                  {0.7, DrawAffineGrid},
                                  {1.3, DrawGridSample},
                                  {4, DrawLegacyConv},
                                  {2, DrawLegacyPooling},
                                  {2.5, DrawActivation},
                                  {1.5, DrawSoftmax},
                                  {1, DrawAddTensor},
                                  {1.3, DrawOpTensor},
                                  {1.5, DrawReduceTensor},
                                  {1, DrawTransformTensor}})(sketch);
  DrawLegacyCompute(sketch);
  if (!sketch.documented() && rng.Chance(0.12)) {
    Tensor& tensor = rng.Among(sketch.graph().tensors);
    if (!tensor.by_value)
      tensor.type =
          rng.Chance(0.7) ? DrawLegacyType(sketch) : rng.Any<DataType>();
  }
  return output;
}

}  // namespace tensorsift::generate
