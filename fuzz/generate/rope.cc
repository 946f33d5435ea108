// Generates rotary position embedding (RoPE), alone or applied to the q and k
// of attention.

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/ops/attention.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {
namespace {

// Adds the input that holds each row's angles, for all of the columns or for
// only some of them.
int DrawAngles(Sketch& sketch, int64_t rows, int64_t columns) {
  sketch.order = RowMajor;
  const int64_t rotated =
      2 * sketch.Widened(std::max<int64_t>(
                             columns / sketch.rng().Pick({2, 2, 2, 4, 8}), 1),
                         std::max<int64_t>(columns / 2, 1));
  return sketch.Input({rows, 1, 1, rotated}, DataType::kF32);
}

int ApplyRope(Sketch& sketch, const char* name, int x, int angles) {
  Rng& rng = sketch.rng();
  const Dims dim = sketch[x].dim;
  Op op{.name = name};
  if (const int64_t rotated = sketch[angles].dim[3]; rotated != dim[3])
    op.attributes["rope_dim"] = rotated;
  if (rng.Chance(0.25))
    op.attributes["output_scale"] = DrawReal(rng, {0.125, 0.5, 2.0});
  const int y = sketch.Apply(op, {x, angles}, dim);
  sketch[y].stride = sketch[x].stride;
  sketch[y].output = true;
  return y;
}

}  // namespace

int DrawRope(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (sketch.documented() || rng.Chance(0.8))
    sketch.type = rng.Pick({DataType::kF16, DataType::kBf16});
  sketch.order = rng.Pick<Sketch::Order>({RowMajor, RowsBeforeHeads});
  const auto columns =
      rng.Pick<int64_t>({32, 64, 128, 192, 2 * sketch.Size(128)});
  const int x = sketch.Input({sketch.Widened(sketch.Size(3), 64),
                              sketch.Widened(sketch.Size(5), 128),
                              sketch.Widened(sketch.Size(260), 4096), columns});
  return ApplyRope(sketch, rng.Pick({"rope", "rope_backward"}), x,
                   DrawAngles(sketch, sketch[x].dim[2], columns));
}

void AddRope(Sketch& sketch) {
  Graph& graph = sketch.graph();
  const Op attention = graph.ops[0];
  const bool backward = IsBackward(attention);
  const auto index_of = [&](AttentionOperand operand) {
    return static_cast<int>(
        FindTensor(graph, (backward ? attention.out : attention.in)[operand]) -
        graph.tensors.data());
  };
  const int q = index_of(kQ);
  const int k = index_of(kK);
  const int64_t rows = std::max(sketch[q].dim[2], sketch[k].dim[2]);
  int angles = DrawAngles(sketch, rows, sketch[q].dim[3]);
  for (int x : {q, k}) {
    if (backward) {
      sketch[x].output = sketch.documented() || sketch.rng().Chance(0.7);
      ApplyRope(sketch, "rope_backward", x, angles);
    } else {
      sketch.Reroute(0, x, ApplyRope(sketch, "rope", x, angles));
    }
    if (x == q && !sketch.documented() && sketch.rng().Chance(0.2))
      angles = DrawAngles(sketch, rows, sketch[q].dim[3]);
  }
}

}  // namespace tensorsift::generate
