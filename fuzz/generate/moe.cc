// Generates the grouped matmul of a mixture of experts (MoE), and its backward
// pass.

#include "engine/graph/layout.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

using enum DataType;

int DrawMoe(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (sketch.documented() || rng.Chance(0.8))
    sketch.type = rng.Pick({kF16, kBf16});
  const int64_t experts = sketch.Widened(sketch.Size(9), 512);
  const int64_t depth =
      sketch.InVectors(sketch.Widened(sketch.Size(260), 8192));
  const int64_t width =
      sketch.InVectors(sketch.Widened(sketch.Size(260), 8192));
  int64_t rows = sketch.Widened(sketch.Size(260), 8192);
  const int tokens = sketch.Input({1, rows, depth});
  if (!sketch.fused && rng.Chance(0.15)) {
    const int doutput = sketch.Input({1, rows, width});
    const int first_token_offsets = sketch.Input({experts, 1, 1}, kI32);
    sketch.order = ColumnMajor;
    return sketch.Apply({.name = "moe_grouped_matmul_bwd"},
                        {doutput, tokens, first_token_offsets},
                        {experts, depth, width});
  }
  sketch.order =
      sketch.documented() || rng.Chance(0.7) ? ColumnMajor : RowMajor;
  const int weights = sketch.Input({experts, depth, width});
  sketch.order = RowMajor;
  int64_t groups = experts * rng.Pick({1, 1, 2});
  if (experts > 1 && rng.Chance(0.1)) ++groups;
  const int first_token_offsets = sketch.Input({groups, 1, 1}, kI32);
  Op op{.name = "moe_grouped_matmul"};
  const int64_t top_k = sketch.Widened(rng.Pick({1, 2, 4, 8}), 16);
  if (rows % top_k == 0 && rng.Chance(0.3)) {
    op.attributes["top_k"] = top_k;
    for (const char* name : {"token_index", "token_ks"})
      op.attributes[name] = sketch[sketch.Input({1, rows, 1}, kI32)].name;
  } else if (rng.Chance(0.3)) {
    rows *= rng.Between(1, 2);
    op.attributes["token_index"] =
        sketch[sketch.Input({1, rows, 1}, kI32)].name;
  }
  return sketch.Apply(op, {tokens, weights, first_token_offsets},
                      {1, rows, width});
}

}  // namespace tensorsift::generate
