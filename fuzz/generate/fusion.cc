#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

namespace {

// Puts an op between the last op and one of its inputs.
void InsertPrologue(Sketch& sketch, int input) {
  const auto reader = static_cast<int>(sketch.graph().ops.size()) - 1;
  const int y = AppendPointwise(sketch, input, /*exact=*/true);
  sketch[y].type = sketch[input].type;
  sketch[y].stride = sketch[input].stride;
  sketch.Reroute(reader, input, y);
}

}  // namespace

int DrawFusion(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const auto core =
      dice.Pick({DrawMatmul, DrawMatmul, DrawConv, DrawConv, DrawBroadcast,
                 sketch.documented() ? DrawMatmul : DrawAttention});
  sketch.fused = true;
  int y = core(sketch);
  if (core != DrawAttention && core != DrawBroadcast &&
      dice.Chance(policy::kPrologue))
    InsertPrologue(sketch, dice.Pick({0, 0, 1}));

  const bool reduces =
      core == DrawBroadcast || dice.Chance(policy::kReductionEpilogue);
  const auto hand_on = [&] {
    sketch[y].output = dice.Chance(policy::kExtraOutput);
    if (!sketch[y].output && dice.Chance(policy::kF32Intermediate))
      sketch[y].type = DataType::kF32;
  };
  for (int64_t ops = dice.Between(reduces ? 0 : 1, 3); ops > 0; --ops) {
    hand_on();
    y = AppendPointwise(sketch, y, /*exact=*/dice.Chance(0.6));
  }
  if (!reduces) return y;
  hand_on();
  return AppendReduction(sketch, y);
}

}  // namespace tensorsift
