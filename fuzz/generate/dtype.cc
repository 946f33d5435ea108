#include "engine/graph/data_type.h"
#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

int DrawDtype(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const auto draw_type = [&] {
    constexpr auto kTypes = AllValues<DataType>();
    return sketch.documented() ? dice.Draw(policy::kCommonTypes)
                               : dice.Among(kTypes);
  };
  // Shapes and layouts stay documented, so that a refusal is about the types.
  Sketch plain(dice, /*documented=*/true);
  plain.type = draw_type();
  const int y = dice.Pick({DrawBroadcast, DrawBroadcast, DrawBroadcast,
                           DrawReduction, DrawMatmul, DrawConv, DrawFusion,
                           DrawAttention, DrawNorm, DrawResample})(plain);

  for (Tensor& tensor : plain.graph().tensors) {
    if (dice.Chance(policy::kRetypedPosition)) tensor.type = draw_type();
  }
  for (Op& op : plain.graph().ops) {
    if (sketch.documented() || !dice.Chance(policy::kRetypedPosition)) continue;
    op.compute = dice.Pick(
        {draw_type(), IsFloat(plain.type) ? plain.type : DataType::kI32});
  }
  sketch = plain;
  return y;
}

}  // namespace tensorsift
