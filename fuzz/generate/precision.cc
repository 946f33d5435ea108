// Products in narrow, wide and mixed types, and with block scales.

#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

namespace {

using enum DataType;

// Makes the [..., K, N] or [..., M, K] input `operand` of a product narrow,
// with scales along K.
void Dequantize(Sketch& sketch, int operand, bool second, DataType narrow,
                DataType scale_type) {
  const Dims dim = sketch[operand].dim;
  const AxisOrder order = OrderOf(sketch[operand]);
  const int64_t block =
      narrow == kE2m1 ? 16 : sketch.rng().Pick({32, 32, 64, 128});
  Dims scales_dim = dim;
  int64_t& blocks = scales_dim[dim.size() - (second ? 2 : 1)];
  blocks = (blocks + block - 1) / block;
  std::vector<int> in;
  for (const auto& [shape, type] :
       {std::pair(dim, narrow), {scales_dim, scale_type}}) {
    in.push_back(sketch.Input(shape));
    sketch[in.back()].type = type;
    sketch[in.back()].stride = PackedStrides(shape, order);
  }
  if (Tensor& scales = sketch[in.back()]; scale_type != sketch.type &&
                                          scale_type != kF32 &&
                                          sketch.rng().Chance(0.3)) {
    // Blackwell reads them in whole tiles.
    scales.reordering = Reordering::kTiles128x4;
    if (CheckTiles(scales)) scales.reordering = Reordering::kNone;
  }
  const bool narrow_compute =
      sketch.rng().Chance(sketch.type == kF16 ? 0.33 : policy::kEngineless);
  const Op op{
      .name = "block_scale_dequantize",
      .compute = narrow_compute ? sketch.type : kF32,
      .attributes = {{"block_size", second ? Dims{block, 1} : Dims{1, block}}}};
  sketch.Connect(op, in, {operand});
}

int AppendQuantize(Sketch& sketch, int x) {
  Rng& rng = sketch.rng();
  const DataType narrow = rng.Pick({kE4m3, kE5m2, kE2m1});
  const int64_t block = narrow == kE2m1 ? 16 : 32;
  const int64_t axis = OrderOf(sketch[x]).back();
  Dims dim = sketch[x].dim;
  const int y = sketch.Result(dim);
  dim[axis] = (dim[axis] + block - 1) / block;
  const int scales = sketch.Result(dim);
  sketch[y].type = narrow;
  sketch[scales].type =
      narrow == kE2m1 ? kE4m3 : rng.Pick({kE8m0, kE8m0, kF32});
  sketch.Connect({.name = "block_scale_quantize",
                  .attributes = {{"block_size", block}, {"axis", axis}}},
                 {x}, {y, scales});
  return y;
}

// Narrow products are documented with both operands packed along the sum.
void PackAlongSum(Sketch& sketch) {
  if (sketch.graph().ops.back().name != "matmul" || sketch.rng().Chance(0.15))
    return;
  sketch[0].stride = PackedStrides(sketch[0].dim);
  sketch[1].stride =
      PackedStrides(sketch[1].dim, ColumnMajor(sketch[1].rank()));
}

// A layer in FP8 as training has it: both descales, perhaps a bias and a ReLU,
// the amax, and the scale that fits the result into FP8 again.
int DrawScaledFp8(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.fused = true;
  sketch.type = kE4m3;
  int y = rng.Pick({DrawMatmul, DrawMatmul, DrawConvForward})(sketch);
  const bool is_matmul = sketch.graph().ops.back().name == "matmul";
  if (rng.Chance(0.25)) sketch[0].type = kE5m2;
  if (is_matmul && rng.Chance(0.3))
    sketch.graph().ops.back().attributes["fast_accumulation"] = true;
  PackAlongSum(sketch);
  sketch[y].type = sketch.type = kF32;
  const Dims dim = sketch[y].dim;
  const Dims scalar(dim.size(), 1);
  const auto apply = [&](const char* mode, const Dims& operand) {
    y = sketch.Apply({.name = mode}, {y, sketch.Input(operand)}, dim);
  };
  Dims columns = scalar;
  const size_t axis = is_matmul ? dim.size() - 1 : 1;
  columns[axis] = dim[axis];
  apply("mul", scalar);
  apply("mul", rng.Chance(0.25) ? columns : scalar);
  if (rng.Chance(0.3)) apply("add", columns);
  if (rng.Chance(0.3)) y = sketch.Apply({.name = "relu_fwd"}, {y}, dim);
  const int unscaled = y;
  const DataType result = rng.Pick({kE4m3, kE4m3, kE5m2, kBf16, kF16});
  if (IsFp8(result)) apply("mul", scalar);
  sketch[y].type = result;
  sketch[y].output = true;
  if (rng.Chance(0.7))
    sketch.Apply({.name = "reduction", .attributes = {{"mode", "amax"}}},
                 {unscaled}, scalar);
  return y;
}

// An int8 convolution in NC/4HW4 or NC/32HW32.
int DrawVectorized(Sketch& sketch) {
  sketch.vector = sketch.rng().Pick({4, 4, 32});
  sketch.fused = true;
  sketch.type = kI8;
  const int y = DrawConvForward(sketch);
  sketch.graph().ops.back().compute = kI32;
  for (int tensor = 0; tensor <= y; ++tensor) {
    sketch[tensor].stride = PackedStrides(sketch[tensor].dim);
    sketch[tensor].vector_count = sketch.vector;
    sketch.KeepLayout(tensor);
  }
  return y;
}

}  // namespace

int DrawPrecision(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.vector = 16;
  if (rng.Chance(policy::kScaledFp8)) return DrawScaledFp8(sketch);
  if (rng.Chance(policy::kVectorized)) return DrawVectorized(sketch);
  const policy::ProductTypes types = rng.Draw(policy::kProductTypes);
  sketch.fused = rng.Chance(types.first == kF64 ? policy::kEngineless : 0.7);
  // Hopper has no dgrad or wgrad in 8 bits.
  const bool forward = FormatOf(types.first).storage_bits == 8 &&
                       !rng.Chance(policy::kEngineless);
  const int y =
      rng.Pick({DrawMatmul, forward ? DrawConvForward : DrawConv})(sketch);
  sketch[0].type = types.first;
  sketch[1].type = types.second;
  sketch[y].type = types.result;
  sketch.graph().ops.back().compute = types.compute;
  if (Op& op = sketch.graph().ops.back();
      op.name == "matmul" && IsFp8(types.first) && IsFp8(types.second) &&
      types.compute == kF32 && rng.Chance(0.3))
    op.attributes["fast_accumulation"] = true;
  PackAlongSum(sketch);
  if (types.first != types.second && rng.Chance(0.8)) {
    // The cast is spelt out.
    sketch.type = types.first;
    const int source = sketch.Input(Dims(sketch[0].dim));
    sketch[source].stride = sketch[0].stride;
    sketch[0].type = types.second;
    sketch.Produce({.name = "identity"}, source, 0);
  }
  if (!sketch.fused || rng.Chance(0.5)) return y;
  // A descale, as narrow products have in practice.
  sketch[y].type = types.compute;
  sketch.type = kF32;
  const int scale = sketch.Input(Dims(sketch[y].rank(), 1));
  sketch.type = types.result;
  return sketch.Apply({.name = "mul"}, {y, scale}, Dims(sketch[y].dim));
}

int DrawBlockScale(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.vector = 32;
  sketch.fused = true;
  sketch.type = rng.Pick({kF16, kBf16});
  // Hopper runs none of these.
  if (rng.Chance(policy::kEngineless)) {
    // Scales of rank 3 need a layout that only Blackwell has.
    const Dims dim = {sketch.VectorSize(64), sketch.VectorSize(256)};
    if (rng.Chance(0.3)) return AppendQuantize(sketch, sketch.Input(dim));
    const int normed = AppendNorm(sketch, rng.Pick({"layernorm", "rmsnorm"}),
                                  sketch.Input({dim[0], dim[1], 1, 1}));
    return AppendQuantize(sketch,
                          sketch.Apply({.name = "reshape"}, {normed}, dim));
  }
  const int y = rng.Chance(0.3) ? DrawMoe(sketch) : DrawMatmul(sketch);
  if (rng.Chance(0.6)) {
    // Narrow weights alone, as inference has them.
    Dequantize(sketch, 1, /*second=*/true, rng.Pick({kI4, kI8, kE4m3}),
               sketch.type);
    return y;
  }
  const DataType narrow =
      rng.Chance(2 * policy::kEngineless) ? kE2m1 : rng.Pick({kE4m3, kE5m2});
  for (int operand : {0, 1})
    Dequantize(sketch, operand, operand == 1, narrow,
               narrow == kE2m1 ? kE4m3 : rng.Pick({kE8m0, kF32}));
  return y;
}

}  // namespace tensorsift
