// Generates matrix products, with broadcast batches, transposed operands and
// overridden sizes.

#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

int DrawMatmul(Sketch& sketch) {
  constexpr int64_t kLargest = 260;
  Rng& rng = sketch.rng();
  // Only cuDNN's cuBLAS engines accept a rank other than 3, and they fuse few
  // ops.
  const bool any_rank = !sketch.documented() &&
                        (!sketch.fused || rng.Chance(4 * kNoEngineChance));
  const int rank =
      any_rank ? rng.Draw<int>({{1, 2}, {8, 3}, {1, 4}, {0.6, 5}}) : 3;
  Dims a;
  Dims b;
  Dims c;
  for (int axis = 0; axis < rank - 2; ++axis) {
    const int64_t batch = sketch.Size(rank == 3 ? 5 : 3);
    a.push_back(batch);
    b.push_back(batch);
    c.push_back(batch);
    if (rng.Chance(0.3)) (rng.Chance(0.7) ? b : a).back() = 1;
  }
  const int64_t m = sketch.Size(kLargest);
  const int64_t n = sketch.VectorSize(kLargest);
  const int64_t k = sketch.VectorSize(kLargest);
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
