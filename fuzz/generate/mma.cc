// Generates one tensor-core matrix multiply-accumulate (mma) as a graph for
// cuDNN, often with an illegal shape.

#include "engine/ops/mma.h"

#include <cstdint>

#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

Dims CorruptList(Rng& rng, Dims list) {
  const auto entry = [&] {
    return rng.Pick<int64_t>({0, -1, -16, 1, 4, 7, 8, 16, 32, 64,
                              int64_t{1} << 31, INT64_MAX, INT64_MIN});
  };
  if (rng.Chance(0.5)) {
    list.resize(rng.Between(0, 5), entry());
  } else if (!list.empty()) {
    const int64_t wrong = entry();
    rng.Among(list) = wrong;
  }
  return list;
}

int DrawMma(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const MmaForm& form = rng.Among(MmaForms());
  const Dims& shape = rng.Among(form.shapes);
  Op op{.name = "mma",
        .attributes = {
            {"shape", rng.Chance(0.6) ? CorruptList(rng, shape) : shape}}};
  if (form.sparse) op.attributes["sparse"] = true;

  sketch.type = rng.Among(form.operands);
  const int a = sketch.Input({shape[0], shape[2]});
  sketch.type = rng.Among(form.operands);
  const int b = sketch.Input({shape[2], shape[1]});
  sketch.type = rng.Among(form.accumulators);
  const int c = sketch.Input({shape[0], shape[1]});
  return sketch.Apply(op, {a, b, c}, {shape[0], shape[1]});
}

}  // namespace tensorsift::generate
