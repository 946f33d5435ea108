// Generates matrix products and convolutions in narrow, wide and mixed types,
// and products whose operands have block scales.

#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

using enum DataType;

// Turns a product's input `operand` into the result of dequantizing a new input
// of the type `narrow`, with block scales along K. The operand is [..., K, N]
// if `second` is set, and otherwise [..., M, K].
void Dequantize(Sketch& sketch, int operand, bool second, DataType narrow,
                DataType scale_type) {
  const Dims dim = sketch[operand].dim;
  const AxisOrder order = OrderOf(sketch[operand]);
  const int64_t block = sketch.Widened(
      narrow == kE2m1 ? 16 : sketch.rng().Pick({32, 32, 64, 128}), 256);
  // Some models share a scale among a square of weights.
  const int64_t across =
      second && sketch.rng().Chance(kWholeRangeChance) ? block : 1;
  const Dims block_size = second ? Dims{block, across} : Dims{across, block};
  Dims scales_dim = dim;
  for (size_t i = 0; i < block_size.size(); ++i) {
    int64_t& blocks = scales_dim[dim.size() - block_size.size() + i];
    blocks = (blocks + block_size[i] - 1) / block_size[i];
  }
  std::vector<int> in;
  for (const auto& [shape, type] :
       {std::pair(dim, narrow), {scales_dim, scale_type}}) {
    in.push_back(sketch.Input(shape, type));
    sketch[in.back()].stride = PackedStrides(shape, order);
  }
  if (scale_type != sketch.type && scale_type != kF32 &&
      sketch.rng().Chance(0.3)) {
    Tensor& scales = sketch[in.back()];
    // Blackwell GPUs read the scales in whole tiles of 128 by 4.
    scales.reordering = Reordering::kTiles128x4;
    if (CheckTiles(scales)) scales.reordering = Reordering::kNone;
  }
  const bool narrow_compute =
      sketch.rng().Chance(sketch.type == kF16 ? 0.33 : kNoEngineChance);
  const Op op{.name = "block_scale_dequantize",
              .compute = narrow_compute ? sketch.type : kF32,
              .attributes = {{"block_size", block_size}}};
  sketch.Connect(op, in, {operand});
}

int AppendQuantize(Sketch& sketch, int x) {
  Rng& rng = sketch.rng();
  const DataType narrow = rng.Pick({kE4m3, kE5m2, kE2m1});
  const int64_t block = narrow == kE2m1 ? 16 : 32;
  const int64_t axis = OrderOf(sketch[x]).back();
  Dims dim = sketch[x].dim;
  const int y = sketch.Result(dim, narrow);
  dim[axis] = (dim[axis] + block - 1) / block;
  const int scales = sketch.Result(
      dim, narrow == kE2m1 ? kE4m3 : rng.Pick({kE8m0, kE8m0, kF32}));
  sketch.Connect({.name = "block_scale_quantize",
                  .attributes = {{"block_size", block}, {"axis", axis}}},
                 {x}, {y, scales});
  return y;
}

// Draws an FP8 layer as it is used in training: a product, the descales of both
// operands, perhaps a bias and a ReLU, the amax, and the scale that brings the
// result back into FP8.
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
    y = sketch.ApplyPointwise(mode, {y, sketch.Input(operand)});
  };
  const Dims columns = VectorAlong(dim, is_matmul ? dim.size() - 1 : 1);
  apply("mul", scalar);
  apply("mul", rng.Chance(0.25) ? columns : scalar);
  if (rng.Chance(0.3)) apply("add", columns);
  if (rng.Chance(0.3)) y = sketch.ApplyPointwise("relu_fwd", {y});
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

// Draws an int8 convolution in the vectorized layout NC/4HW4 or NC/32HW32.
int DrawVectorized(Sketch& sketch) {
  sketch.vector_width = sketch.rng().Pick({4, 4, 32});
  sketch.fused = true;
  sketch.type = kI8;
  const int y = DrawConvForward(sketch);
  sketch.graph().ops.back().compute = kI32;
  for (int tensor = 0; tensor <= y; ++tensor) Vectorize(sketch, tensor);
  return y;
}

// The types of a product's two operands, of its sums and of its result.
struct ProductTypes {
  DataType first;
  DataType second;
  DataType compute;
  DataType result;
};

ProductTypes DrawProductTypes(Rng& rng) {
  if (rng.Chance(kWholeRangeChance)) {
    const auto first = rng.Any<DataType>();
    const DataType second = rng.Chance(0.5) ? first : rng.Any<DataType>();
    return {first, second, IsFloat(first) || IsFloat(second) ? kF32 : kI32,
            rng.Any<DataType>()};
  }
  return rng.Draw<ProductTypes>({{3, {kI8, kI8, kI32, kI32}},
                                 {3, {kI8, kI8, kI32, kF32}},
                                 {3, {kI8, kI8, kI32, kI8}},
                                 {0.5, {kU8, kI8, kI32, kI32}},
                                 {3, {kE4m3, kE4m3, kF32, kF32}},
                                 {3, {kE4m3, kE4m3, kF32, kBf16}},
                                 {3, {kE4m3, kE4m3, kF32, kE4m3}},
                                 {2, {kE5m2, kE5m2, kF32, kF16}},
                                 {2, {kE5m2, kE4m3, kF32, kF32}},
                                 {1, {kF64, kF64, kF64, kF64}},
                                 {1, {kI8, kBf16, kF32, kBf16}},
                                 {1, {kI8, kF32, kF32, kF32}},
                                 {1, {kE4m3, kF16, kF32, kF16}},
                                 {0.5, {kF32, kF16, kF32, kF32}},
                                 {2, {kF16, kF16, kF16, kF16}}});
}

}  // namespace

int CastInto(Sketch& sketch, int operand, DataType stored) {
  const int source = sketch.Input(Dims(sketch[operand].dim), stored);
  sketch[source].stride = sketch[operand].stride;
  sketch.Connect({.name = "identity"}, {source}, {operand});
  return source;
}

void PackAlongSum(Sketch& sketch) {
  if (sketch.graph().ops.front().name != "matmul" || sketch.rng().Chance(0.15))
    return;
  sketch[0].stride = PackedStrides(sketch[0].dim);
  sketch[1].stride =
      PackedStrides(sketch[1].dim, ColumnMajor(sketch[1].rank()));
}

void Vectorize(Sketch& sketch, int tensor) {
  sketch[tensor].stride = PackedStrides(sketch[tensor].dim);
  sketch[tensor].vector_count = sketch.vector_width;
  sketch.KeepLayout(tensor);
}

int DrawPrecision(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.vector_width = 16;
  if (rng.Chance(0.3)) return DrawScaledFp8(sketch);
  if (rng.Chance(0.08)) return DrawVectorized(sketch);
  const ProductTypes types = DrawProductTypes(rng);
  sketch.fused = rng.Chance(types.first == kF64 ? kNoEngineChance : 0.7);
  // On Hopper, cuDNN has no engine for a convolution's gradients in 8 bits.
  const bool forward =
      FormatOf(types.first).storage_bits == 8 && !rng.Chance(kNoEngineChance);
  const int y =
      rng.Pick({DrawMatmul, forward ? DrawConvForward : DrawConv})(sketch);
  sketch[0].type = types.first;
  sketch[1].type = types.second;
  sketch[y].type = types.result;
  Op& product = sketch.graph().ops.back();
  product.compute = types.compute;
  if (product.name == "matmul" && IsFp8(types.first) && IsFp8(types.second) &&
      types.compute == kF32 && rng.Chance(0.3))
    product.attributes["fast_accumulation"] = true;
  PackAlongSum(sketch);
  if (types.first != types.second && rng.Chance(0.8)) {
    sketch[0].type = types.second;
    CastInto(sketch, 0, types.first);
  }
  if (!sketch.fused || rng.Chance(0.5)) return y;
  // The result is multiplied by a scalar descale, as narrow products are in
  // practice.
  sketch[y].type = types.compute;
  const int scale = sketch.Input(Dims(sketch[y].rank(), 1), kF32);
  sketch.type = types.result;
  return sketch.ApplyPointwise("mul", {y, scale});
}

int DrawBlockScale(Sketch& sketch) {
  Rng& rng = sketch.rng();
  sketch.vector_width = 32;
  sketch.fused = true;
  sketch.type = rng.Pick({kF16, kBf16});
  // Graphs that quantize are rare, because Hopper has no engine for them.
  if (rng.Chance(kNoEngineChance)) {
    // The quantized tensor has rank 2, because scales of rank 3 need a layout
    // that only Blackwell has.
    const Dims dim = {sketch.VectorSize(64), sketch.VectorSize(256)};
    if (rng.Chance(0.3)) return AppendQuantize(sketch, sketch.Input(dim));
    const int normed = AppendNorm(sketch, rng.Pick({"layernorm", "rmsnorm"}),
                                  sketch.Input({dim[0], dim[1], 1, 1}));
    return AppendQuantize(sketch,
                          sketch.Apply({.name = "reshape"}, {normed}, dim));
  }
  const int y = rng.Chance(0.3) ? DrawMoe(sketch) : DrawMatmul(sketch);
  if (rng.Chance(0.6)) {
    // Only the weights are quantized, as is usual in inference.
    Dequantize(sketch, 1, /*second=*/true, rng.Pick({kI4, kI8, kE4m3}),
               sketch.type);
    return y;
  }
  const DataType narrow =
      rng.Chance(2 * kNoEngineChance) ? kE2m1 : rng.Pick({kE4m3, kE5m2});
  for (int operand : {0, 1})
    Dequantize(sketch, operand, operand == 1, narrow,
               narrow == kE2m1 ? kE4m3 : rng.Pick({kE8m0, kF32}));
  return y;
}

}  // namespace tensorsift::generate
