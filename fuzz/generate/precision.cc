// Products in narrow, wide and mixed types, with block scales and in groups.

#include "engine/graph/layout.h"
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
      narrow == kE2m1 ? 16 : sketch.dice().Pick({32, 32, 64, 128});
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
  const bool narrow_compute =
      sketch.dice().Chance(sketch.type == kF16 ? 0.33 : policy::kEngineless);
  const Op op{
      .name = "block_scale_dequantize",
      .compute = narrow_compute ? sketch.type : kF32,
      .attributes = {{"block_size", second ? Dims{block, 1} : Dims{1, block}}}};
  sketch.Connect(op, in, {operand});
}

int AppendQuantize(Sketch& sketch, int x) {
  Dice& dice = sketch.dice();
  const DataType narrow = dice.Pick({kE4m3, kE5m2, kE2m1});
  const int64_t block = narrow == kE2m1 ? 16 : 32;
  const int64_t axis = OrderOf(sketch[x]).back();
  Dims dim = sketch[x].dim;
  const int y = sketch.Result(dim);
  dim[axis] = (dim[axis] + block - 1) / block;
  const int scales = sketch.Result(dim);
  sketch[y].type = narrow;
  sketch[scales].type =
      narrow == kE2m1 ? kE4m3 : dice.Pick({kE8m0, kE8m0, kF32});
  sketch.Connect({.name = "block_scale_quantize",
                  .attributes = {{"block_size", block}, {"axis", axis}}},
                 {x}, {y, scales});
  return y;
}

}  // namespace

int DrawPrecision(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const policy::ProductTypes types = dice.Draw(policy::kProductTypes);
  sketch.vector = 16;
  sketch.fused = dice.Chance(types.first == kF64 ? policy::kEngineless : 0.7);
  // Hopper has no gradient of a convolution in 8 bits.
  const bool forward = FormatOf(types.first).storage_bits == 8 &&
                       !dice.Chance(policy::kEngineless);
  const int y =
      dice.Pick({DrawMatmul, forward ? DrawConvForward : DrawConv})(sketch);
  sketch[0].type = types.first;
  sketch[1].type = types.second;
  sketch[y].type = types.result;
  sketch.graph().ops.back().compute = types.compute;
  // Narrow products are documented with both operands packed along the sum.
  if (sketch.graph().ops.back().name == "matmul" && dice.Chance(0.85)) {
    sketch[0].stride = PackedStrides(sketch[0].dim);
    sketch[1].stride =
        PackedStrides(sketch[1].dim, ColumnMajor(sketch[1].rank()));
  }
  if (types.first != types.second && dice.Chance(0.8)) {
    // The cast is spelt out.
    sketch.type = types.first;
    const int source = sketch.Input(Dims(sketch[0].dim));
    sketch[source].stride = sketch[0].stride;
    sketch[0].type = types.second;
    sketch.Produce({.name = "identity"}, source, 0);
  }
  if (!sketch.fused || dice.Chance(0.5)) return y;
  // A descale, as narrow products have in practice.
  sketch[y].type = types.compute;
  sketch.type = kF32;
  const int scale = sketch.Input(Dims(sketch[y].rank(), 1));
  sketch.type = types.result;
  return sketch.Apply({.name = "mul"}, {y, scale}, Dims(sketch[y].dim));
}

int DrawBlockScale(Sketch& sketch) {
  Dice& dice = sketch.dice();
  sketch.vector = 32;
  sketch.fused = true;
  sketch.type = dice.Pick({kF16, kBf16});
  // Hopper runs none of these.
  if (dice.Chance(policy::kEngineless)) {
    // Scales of rank 3 need a layout that only Blackwell has.
    const Dims dim = {sketch.VectorSize(64), sketch.VectorSize(256)};
    if (dice.Chance(0.3)) return AppendQuantize(sketch, sketch.Input(dim));
    const int normed = AppendNorm(sketch, dice.Pick({"layernorm", "rmsnorm"}),
                                  sketch.Input({dim[0], dim[1], 1, 1}));
    return AppendQuantize(sketch,
                          sketch.Apply({.name = "reshape"}, {normed}, dim));
  }
  const int y = dice.Chance(0.3) ? DrawMoe(sketch) : DrawMatmul(sketch);
  if (dice.Chance(0.6)) {
    // Narrow weights alone, as inference has them.
    Dequantize(sketch, 1, /*second=*/true, dice.Pick({kI4, kI8, kE4m3}),
               sketch.type);
    return y;
  }
  const DataType narrow =
      dice.Chance(2 * policy::kEngineless) ? kE2m1 : dice.Pick({kE4m3, kE5m2});
  for (int operand : {0, 1})
    Dequantize(sketch, operand, operand == 1, narrow,
               narrow == kE2m1 ? kE4m3 : dice.Pick({kE8m0, kF32}));
  return y;
}

int DrawMoe(Sketch& sketch) {
  Dice& dice = sketch.dice();
  if (sketch.documented() || dice.Chance(0.8))
    sketch.type = dice.Pick({kF16, kBf16});
  const int64_t experts = sketch.Size(9);
  const int64_t depth = sketch.VectorSize(260);
  const int64_t width = sketch.VectorSize(260);
  int64_t rows = sketch.Size(260);
  const int tokens = sketch.Input({1, rows, depth});
  sketch.order =
      sketch.documented() || dice.Chance(0.7) ? ColumnMajor : RowMajor;
  const int weights = sketch.Input({experts, depth, width});
  sketch.order = RowMajor;
  const int firsts = sketch.Input({experts * dice.Pick({1, 1, 2}), 1, 1});
  sketch[firsts].type = kI32;
  Op op{.name = "moe_grouped_matmul"};
  if (dice.Chance(0.3)) {
    rows *= dice.Between(1, 2);
    const int index = sketch.Input({1, rows, 1});
    sketch[index].type = kI32;
    op.attributes["token_index"] = sketch[index].name;
  }
  return sketch.Apply(op, {tokens, weights, firsts}, {1, rows, width});
}

}  // namespace tensorsift
