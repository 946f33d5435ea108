// Generates the softmax and its backward pass, in each mode and algorithm.

#include "fuzz/generate/legacy.h"

namespace tensorsift::generate {

int DrawSoftmax(Sketch& sketch) {
  Rng& rng = sketch.rng();
  // A classifier has one long row of scores for each sample.
  const int x =
      !sketch.tiny && rng.Chance(0.25)
          ? sketch.Input({sketch.Size(9),
                          sketch.Widened(rng.LogBetween(2, 4100), 65535), 1, 1})
          : DrawLegacyImage(sketch, 2);
  const Dims dim = sketch[x].dim;
  Op op{.name = rng.Chance(0.6) ? "softmax" : "softmax_backward"};
  for (const AttributeSpec& attribute : FindOpSpec(op.name)->attributes)
    op.attributes[attribute.name] = rng.Among(attribute.choices);
  if (op.name == "softmax")
    return AppendBlend(sketch, sketch.Apply(op, {x}, dim));
  const int dy = sketch.Input(dim);
  return AppendBlendOrOverwrite(sketch, sketch.Apply(op, {dy, x}, dim), dy);
}

}  // namespace tensorsift::generate
