#include <cmath>

#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

namespace {

// Batch, row, head, column: the order that a fused projection leaves.
AxisOrder RowsBeforeHeads(int /*rank*/) { return {0, 2, 1, 3}; }

int64_t DrawHeadSize(Sketch& sketch) {
  Dice& dice = sketch.dice();
  if (!sketch.documented() && dice.Chance(0.15)) return sketch.Size(264);
  return dice.Chance(0.6) ? dice.Pick({32, 64, 64, 128})
                          : 8 * dice.LogBetween(1, 32);
}

}  // namespace

int DrawAttention(Sketch& sketch) {
  constexpr int64_t kLongest = 260;
  Dice& dice = sketch.dice();
  if (sketch.documented() || dice.Chance(0.8))
    sketch.type = dice.Pick({DataType::kF16, DataType::kBf16});
  const int64_t batch = sketch.Size(3);
  const int64_t key_heads = sketch.Size(3);
  const int64_t heads =
      key_heads * (dice.Chance(policy::kGroupedHeads) ? dice.Between(2, 4) : 1);
  const int64_t rows = sketch.Size(kLongest);
  const int64_t keys = dice.Chance(0.3) ? rows : sketch.Size(kLongest);
  const int64_t depth = DrawHeadSize(sketch);
  const int64_t value_depth = dice.Chance(0.75) ? depth : DrawHeadSize(sketch);

  Op op{.name = "sdpa"};
  const double usual = 1 / std::sqrt(static_cast<double>(depth));
  if (dice.Chance(0.9)) {
    op.attributes["scale"] = static_cast<double>(
        static_cast<float>(dice.Pick({usual, usual, usual, usual, 0.125, 0.125,
                                      1.0, 0x1p-12, 0.0, -usual})));
  }
  if (dice.Chance(policy::kCausal)) op.attributes["causal"] = true;
  if (dice.Chance(policy::kBias)) {
    Dims dim = {batch, heads, rows, keys};
    for (int axis = 0; axis < (sketch.documented() ? 2 : 4); ++axis) {
      if (dice.Chance(policy::kStretchedAxis)) dim[axis] = 1;
    }
    op.attributes["bias"] = sketch[sketch.Input(dim)].name;
  }

  const auto input = [&](const Dims& dim) {
    if (dice.Chance(0.3))
      sketch.order = sketch.order == RowMajor ? RowsBeforeHeads : RowMajor;
    return sketch.Input(dim);
  };
  const int q = input({batch, heads, rows, depth});
  const int k = input({batch, key_heads, keys, depth});
  const int v =
      input({batch, dice.Chance(0.9) ? key_heads : heads, keys, value_depth});
  return sketch.Apply(op, {q, k, v}, {batch, heads, rows, value_depth});
}

}  // namespace tensorsift
