// Generates reductions, with their modes and their reduced axes.

#include <string>

#include "engine/graph/op_spec.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

int AppendReduction(Sketch& sketch, int x) {
  Rng& rng = sketch.rng();
  const auto& modes = FindOpSpec("reduction")->FindAttribute("mode")->choices;
  // Unusual modes, patterns of axes and result types are each drawn seldom,
  // because cuDNN declines nearly all of them.
  const bool common = sketch.documented() || !rng.Chance(0.16);
  // NVIDIA does not list amax, which FP8 training needs, but cuDNN takes it.
  const char* extreme =
      !sketch.documented() && rng.Chance(0.5) ? "amax" : "max";
  const std::string mode =
      common ? rng.Pick({"add", "add", "min", extreme}) : rng.Among(modes);

  // NVIDIA documents all of these patterns (see CollapseAxes), but cuDNN
  // refuses the last two on Hopper.
  const char* kept = rng.Draw<const char*>(
      {{5, "1"}, {7, "1x1"}, {7, "x1x"}, {0.2, "x1"}, {0.2, "1x"}});
  // A batch of matrices that is reduced outside a fusion has an engine for only
  // one of its three patterns.
  if (sketch[x].rank() == 3)
    kept = sketch.fused
               ? rng.Pick({"xx1", "x1x", "x11"})
               : rng.Draw<const char*>({{8, "x1x"}, {1, "xx1"}, {1, "x11"}});
  const bool patterned = sketch.documented() || !rng.Chance(0.1);
  const Dims dim = CollapseAxes(rng, sketch[x].dim, patterned ? kept : "");
  const int y = sketch.Apply(
      {.name = "reduction", .attributes = {{"mode", mode}}}, {x}, dim);
  if (rng.Chance(0.15))
    sketch.graph().ops.back().attributes["deterministic"] = true;
  if (sketch.documented() || !rng.Chance(0.06)) sketch[y].type = DataType::kF32;
  return y;
}

int DrawReducedInput(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const bool undocumented = !sketch.documented();
  // A fused reduction mostly has rank 4 or 5. In rank 3, channels last is
  // column-major: the reduction requires that layout, but a pointwise op before
  // it requires row-major.
  const bool any_rank =
      undocumented && (!sketch.fused || rng.Chance(4 * kNoEngineChance));
  const int rank = any_rank ? rng.Draw<int>({{0.2, 1},
                                             {0.6, 2},
                                             {14, 3},
                                             {8, 4},
                                             {4, 5},
                                             {0.5, 6},
                                             {0.4, 7},
                                             {0.4, 8}})
                            : rng.Pick({4, 4, 5});
  sketch.order = rank < 3 || (undocumented && rng.Chance(kChannelsFirstChance))
                     ? RowMajor
                     : ChannelsLast;
  const int x = sketch.Input(sketch.Shape(rank, kMostPointwiseElements));
  sketch.PreferPacked(x);
  return x;
}

int DrawReduction(Sketch& sketch) {
  return AppendReduction(sketch, DrawReducedInput(sketch));
}

}  // namespace tensorsift::generate
