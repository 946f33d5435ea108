// Generates matrix products, with broadcast batches, transposed operands and
// overridden sizes.

#include <algorithm>
#include <utility>

#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

struct ProductSizes {
  int64_t m;
  int64_t n;
  int64_t k;
};

// Draws a product in which one size is 1, or not much more, and the others may
// be long: an outer product, or the product of a matrix and a vector.
ProductSizes DrawThinProduct(const Sketch& sketch, int64_t batches) {
  Rng& rng = sketch.rng();
  const int64_t thin = rng.Chance(0.85) ? 1 : rng.Between(2, 7);
  int64_t longer = rng.LogBetween(384, 8192);
  if (rng.Chance(0.7)) longer = longer / 8 * 8;
  int64_t shorter = sketch.VectorSize(
      std::clamp<int64_t>((1 << 16) / (batches * longer), 8, 1024));
  // The rows are mostly the longer, because they count a model's tokens.
  if (rng.Chance(0.25)) std::swap(longer, shorter);
  return rng.Draw<ProductSizes>({{2, {longer, shorter, thin}},
                                 {1, {longer, thin, shorter}},
                                 {1, {thin, longer, shorter}}});
}

ProductSizes DrawProductSizes(const Sketch& sketch, int64_t batches) {
  constexpr int64_t kLargest = 260;
  if (!sketch.tiny && sketch.rng().Chance(sketch.thin_chance))
    return DrawThinProduct(sketch, batches);
  if (!sketch.IsLopsided())
    return {sketch.Size(kLargest), sketch.VectorSize(kLargest),
            sketch.VectorSize(kLargest)};
  const Dims sizes =
      DrawLopsidedSizes(sketch.rng(), Dims(3, 1 << 15), (1 << 21) / batches);
  return {sizes[0], sketch.InVectors(sizes[1]), sketch.InVectors(sizes[2])};
}

}  // namespace

int DrawMatmul(Sketch& sketch) {
  Rng& rng = sketch.rng();
  // Only cuDNN's cuBLAS engines accept a rank other than 3, and they fuse few
  // ops.
  const bool any_rank = !sketch.documented() &&
                        (!sketch.fused || rng.Chance(4 * kNoEngineChance));
  const int rank =
      any_rank
          ? rng.Draw<int>(
                {{1, 2}, {8, 3}, {1, 4}, {0.6, 5}, {0.2, 6 + rng.Below(3)}})
          : 3;
  Dims a;
  Dims b;
  Dims c;
  for (int axis = 0; axis < rank - 2; ++axis) {
    const int64_t batch = sketch.Widened(sketch.Size(rank == 3 ? 5 : 3), 1024);
    a.push_back(batch);
    b.push_back(batch);
    c.push_back(batch);
    if (rng.Chance(0.3)) (rng.Chance(0.7) ? b : a).back() = 1;
  }
  const auto [m, n, k] = DrawProductSizes(sketch, ElementCount(c));
  a.insert(a.end(), {m, k});
  b.insert(b.end(), {k, n});
  c.insert(c.end(), {m, n});

  sketch.order = rng.Chance(0.25) ? ColumnMajor : RowMajor;
  const int left = sketch.Input(a);
  sketch.order = rng.Chance(0.5) ? ColumnMajor : RowMajor;
  const int right = sketch.Input(b);
  sketch.order = rng.Chance(0.15) ? ColumnMajor : RowMajor;
  Op op{.name = "matmul"};
  if (!sketch.documented() && rng.Chance(kNoEngineChance)) {
    Dims batches = c;
    batches[rank - 2] = batches[rank - 1] = 1;
    do {
      const int sizes = sketch.Input(batches, DataType::kI32);
      op.attributes[rng.Pick({"m_override", "n_override", "k_override"})] =
          sketch[sizes].name;
    } while (rng.Chance(0.3));
  }
  const int product = sketch.Apply(op, {left, right}, c);
  if (rng.Chance(0.25)) sketch[product].type = DataType::kF32;
  return product;
}

}  // namespace tensorsift::generate
