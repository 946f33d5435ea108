// Generates fusions: a main op with pointwise ops before or after it and
// perhaps a reduction, and the fixed patterns for which cuDNN has special
// engines.

#include "engine/graph/edits.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

// Inserts a pointwise op between the last op and one of its inputs.
void InsertPrologue(Sketch& sketch, int input) {
  const auto reader = static_cast<int>(sketch.graph().ops.size()) - 1;
  const int y = AppendPointwise(sketch, input, /*exact=*/true);
  sketch[y].type = sketch[input].type;
  sketch[y].stride = sketch[input].stride;
  sketch.Reroute(reader, input, y);
}

// Applies the binary op `mode` to `x` and a new input of `type` that has one
// value for each channel.
int AppendPerChannel(Sketch& sketch, const char* mode, int x, DataType type) {
  const int operand = sketch.Input(VectorAlong(sketch[x].dim, 1), type);
  const int y = sketch.ApplyPointwise(mode, {x, operand});
  sketch[y].type = DataType::kF32;
  return y;
}

// Inserts a batch norm's scale, bias and ReLU between the first op and one of
// its inputs.
void InsertBatchNorm(Sketch& sketch, int input) {
  const int shifted = AppendPerChannel(
      sketch, "add", AppendPerChannel(sketch, "mul", input, sketch.type),
      sketch.type);
  sketch.Reroute(0, input, sketch.ApplyPointwise("relu_fwd", {shifted}));
}

// Mostly chooses f16. The engines that fuse ops before a convolution, or parts
// of a batch norm around one, accept few other types.
void PreferF16(Sketch& sketch) {
  if (!sketch.rng().Chance(2 * kNoEngineChance)) sketch.type = DataType::kF16;
}

int DrawConvWithStatistics(Sketch& sketch) {
  PreferF16(sketch);
  const int y = DrawConvForward(sketch);
  if (sketch.rng().Chance(0.7)) InsertBatchNorm(sketch, 0);
  sketch[y].output = true;
  return AppendNorm(sketch, "genstats", y);
}

int DrawFilterGradientOfBatchNorm(Sketch& sketch) {
  const int dw = DrawConvOp(sketch, "conv_wgrad");
  InsertBatchNorm(sketch, 1);
  return dw;
}

// Draws the backward pass through a convolution, a ReLU and the part of a batch
// norm that gives the gradients of its weights.
int DrawBatchNormWeightGradient(Sketch& sketch) {
  PreferF16(sketch);
  const int dx = DrawConvOp(sketch, "conv_dgrad");
  sketch[dx].type = DataType::kF32;
  const Dims dim = sketch[dx].dim;
  std::vector<int> in = {0, sketch.Input(dim)};
  int forward = in[1];
  for (const char* mode : {"sub", "mul", "mul", "add"}) {
    forward = AppendPerChannel(sketch, mode, forward, DataType::kF32);
    in.push_back(forward - 1);
  }
  in.pop_back();
  in[0] = sketch.ApplyPointwise("relu_bwd", {dx, forward});
  sketch[in[0]].output = true;
  sketch.type = DataType::kF32;
  std::vector<int> out(FindOpSpec("dbn_weight")->outputs);
  for (int& result : out) result = sketch.Result(Dims(sketch[in[2]].dim));
  sketch.Connect({.name = "dbn_weight"}, in, out);
  return out[0];
}

// Draws the backward pass through a ReLU and a batch norm. The ReLU's input is
// recomputed in the graph.
int DrawBatchNormGradientOfRelu(Sketch& sketch) {
  sketch.order = ChannelsLast;
  const Dims dim = sketch.Shape(4, kMostPointwiseElements);
  const int x = sketch.Input(dim);
  const int y = AppendNorm(sketch, "batchnorm_inference", x);
  sketch[y].type = DataType::kF32;
  const int dy = sketch.ApplyPointwise("relu_bwd", {sketch.Input(dim), y});
  const int mean = x + 1;
  const int inv_variance = x + 2;
  const int scale = x + 3;
  const int dx = sketch.Result(dim);
  sketch.type = DataType::kF32;
  const Dims channels = sketch[scale].dim;
  sketch.Connect({.name = "batchnorm_backward"},
                 {dy, x, scale, mean, inv_variance},
                 {dx, sketch.Result(channels), sketch.Result(channels)});
  return dx;
}

// Draws comparisons, a logical op on them, and a select by the resulting mask.
// cuDNN has engines for logical ops only where the masks stay inside a kernel.
int DrawMaskedSelect(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const int x = rng.Chance(0.5)
                    ? DrawMatmul(sketch)
                    : DrawPointwiseInput(sketch, kMostPointwiseElements);
  const Dims dim = sketch[x].dim;
  const auto as_mask = [&](int tensor) {
    sketch[tensor].type = DataType::kBool;
    return tensor;
  };
  const int other = sketch.Input(dim);
  Op logic{.name = rng.Pick({"logical_and", "logical_or", "logical_not"}),
           .compute = DataType::kBool};
  std::vector<int> masks(FindOpSpec(logic.name)->inputs);
  for (int& mask : masks)
    mask = as_mask(sketch.ApplyPointwise(
        rng.Pick({"cmp_gt", "cmp_le", "cmp_neq"}), {x, sketch.Input(dim)}));
  const int mask = as_mask(sketch.Apply(logic, masks, dim));
  return sketch.ApplyPointwise("binary_select", {x, other, mask});
}

int DrawNormWithActivation(Sketch& sketch) {
  Rng& rng = sketch.rng();
  // Norms other than these two have almost no engine that fuses an activation
  // after them.
  int y = rng.Chance(0.85)
              ? DrawNormOp(sketch,
                           rng.Pick({"batchnorm", "batchnorm", "instancenorm"}))
              : DrawNorm(sketch);
  if (rng.Chance(0.7)) sketch[y].type = DataType::kF32;
  if (rng.Chance(0.15)) y = AppendPointwise(sketch, y, /*exact=*/true);
  return sketch.ApplyPointwise(rng.Pick({"relu_fwd", "relu_fwd", "swish_fwd"}),
                               {y});
}

int DrawPooling(Sketch& sketch) {
  Rng& rng = sketch.rng();
  return rng.Chance(0.5)
             ? AppendPointwise(sketch, DrawResample(sketch), /*exact=*/true)
             : AppendResample(sketch, DrawConvForward(sketch));
}

int DrawPointwiseToReduce(Sketch& sketch) {
  return AppendPointwise(sketch, DrawReducedInput(sketch),
                         /*exact=*/sketch.rng().Chance(0.5));
}

// Draws a sum of matrix products, as a low-rank adapter adds one to a layer.
// The further products may read the first one's input, and may have another
// type.
int DrawSumOfProducts(Sketch& sketch) {
  Rng& rng = sketch.rng();
  int sum = DrawMatmul(sketch);
  const Dims dim = sketch[sum].dim;
  do {
    const bool shares_input = rng.Chance(0.4);
    const DataType type =
        shares_input || rng.Chance(0.5) ? sketch[0].type : DrawCommonType(rng);
    const int a = shares_input ? 0 : sketch.Input(Dims(sketch[0].dim), type);
    const int b = sketch.Input(Dims(sketch[1].dim), type);
    const int product = sketch.Apply({.name = "matmul"}, {a, b}, dim);
    sketch[sum].type = sketch[product].type = DataType::kF32;
    sum = sketch.ApplyPointwise("add", {sum, product});
  } while (rng.Chance(0.2));
  return sum;
}

// Draws any norm or its backward pass, with an op on any of its results.
int DrawNormWithEpilogue(Sketch& sketch) {
  const int y = DrawNorm(sketch);
  Graph& graph = sketch.graph();
  const Tensor* result =
      FindTensor(graph, sketch.rng().Among(graph.ops.back().out));
  AppendPointwise(sketch, static_cast<int>(result - graph.tensors.data()),
                  /*exact=*/true);
  return y;
}

// Draws two parts that share no tensor.
int DrawSeparateParts(Sketch& sketch) {
  const int first =
      sketch.rng().Pick({DrawMatmul, DrawMatmul, DrawConv, DrawNorm})(sketch);
  AppendPointwise(sketch, sketch.Input(Dims(sketch[first].dim)),
                  /*exact=*/true);
  return first;
}

// Draws one of the fusions that have a fixed structure.
int DrawFixedPattern(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (rng.Chance(0.8))
    sketch.type = rng.Pick({DataType::kF16, DataType::kF16, DataType::kBf16});
  return rng.Draw<int (*)(Sketch&)>(
      {{1, DrawConvWithStatistics},
       {2 * kNoEngineChance, DrawFilterGradientOfBatchNorm},
       {0.7, DrawBatchNormWeightGradient},
       {1, DrawBatchNormGradientOfRelu},
       {1, DrawMaskedSelect},
       {1.5, DrawNormWithActivation},
       {sketch.documented() ? 0 : 1.0, DrawSumOfProducts},
       {sketch.documented() ? 0 : 0.6, DrawSeparateParts},
       {sketch.documented() ? 0 : 1.0, DrawNormWithEpilogue},
       {1, DrawPooling}})(sketch);
}

}  // namespace

int DrawFusion(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.fused = true;
  if (rng.Chance(0.3)) return DrawFixedPattern(sketch);
  const auto draw_main_op =
      rng.Pick({DrawMatmul, DrawMatmul, DrawMatmul, DrawConv, DrawConv,
                DrawPointwiseToReduce,
                sketch.documented() ? DrawMatmul : DrawAttention});
  const bool prologue = draw_main_op != DrawAttention &&
                        draw_main_op != DrawPointwiseToReduce &&
                        rng.Chance(0.25);
  if (prologue && draw_main_op == DrawConv) PreferF16(sketch);
  int y = draw_main_op(sketch);
  if (prologue)
    InsertPrologue(
        sketch,
        rng.Chance(draw_main_op == DrawConv ? kNoEngineChance : 0.33) ? 1 : 0);

  const bool reduces =
      draw_main_op == DrawPointwiseToReduce ||
      rng.Chance(draw_main_op == DrawAttention ? kNoEngineChance : 0.25);
  const auto make_intermediate = [&] {
    sketch[y].output = rng.Chance(kExtraOutputChance);
    if (!sketch[y].output && rng.Chance(kF32IntermediateChance))
      sketch[y].type = DataType::kF32;
  };
  for (int64_t ops = rng.Between(reduces ? 0 : 1, 3); ops > 0; --ops) {
    make_intermediate();
    y = AppendPointwise(sketch, y, /*exact=*/rng.Chance(0.6));
  }
  if (!reduces) return y;
  make_intermediate();
  return AppendReduction(sketch, y);
}

}  // namespace tensorsift::generate
