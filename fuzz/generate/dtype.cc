// Generates the focus `dtype`: ordinary graphs whose tensors and ops get random
// types.

#include "engine/graph/data_type.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

int DrawDtype(Sketch& sketch) {
  constexpr double kRetypeChance = 0.35;
  Rng& rng = sketch.rng();
  const auto draw_type = [&] {
    return sketch.documented() ? DrawCommonType(rng) : rng.Any<DataType>();
  };
  // Shapes and layouts stay documented, so that a refusal is about the types.
  Sketch plain(rng, /*documented=*/true);
  plain.type = draw_type();
  const int y = rng.Pick({DrawBroadcast, DrawBroadcast, DrawBroadcast,
                          DrawReduction, DrawMatmul, DrawConv, DrawFusion,
                          DrawAttention, DrawNorm, DrawResample})(plain);

  for (Tensor& tensor : plain.graph().tensors) {
    if (rng.Chance(kRetypeChance)) tensor.type = draw_type();
  }
  for (Op& op : plain.graph().ops) {
    if (sketch.documented() || !rng.Chance(kRetypeChance)) continue;
    op.compute = rng.Pick(
        {draw_type(), IsFloat(plain.type) ? plain.type : DataType::kI32});
  }
  sketch = plain;
  return y;
}

}  // namespace tensorsift::generate
