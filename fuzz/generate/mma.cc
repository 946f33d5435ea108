#include "engine/graph/mma.h"

#include <cstdint>

#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

Dims DrawMmaShape(Dice& dice, Dims legal) {
  const auto entry = [&] {
    return dice.Pick<int64_t>({0, -1, -16, 1, 4, 7, 8, 16, 32, 64,
                               int64_t{1} << 31, INT64_MAX, INT64_MIN});
  };
  if (dice.Chance(0.5)) {
    legal.resize(dice.Between(0, 5), entry());
  } else if (!legal.empty()) {
    const int64_t wrong = entry();
    dice.Among(legal) = wrong;
  }
  return legal;
}

int DrawMma(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const MmaForm& form = dice.Among(MmaForms());
  const Dims& shape = dice.Among(form.shapes);
  Op op{.name = "mma",
        .attributes = {{"shape", dice.Chance(policy::kIllegalMma)
                                     ? DrawMmaShape(dice, shape)
                                     : shape}}};
  if (form.sparse) op.attributes["sparse"] = true;

  sketch.type = dice.Among(form.operands);
  const int a = sketch.Input({shape[0], shape[2]});
  sketch.type = dice.Among(form.operands);
  const int b = sketch.Input({shape[2], shape[1]});
  sketch.type = dice.Among(form.accumulators);
  const int c = sketch.Input({shape[0], shape[1]});
  return sketch.Apply(op, {a, b, c}, {shape[0], shape[1]});
}

}  // namespace tensorsift
