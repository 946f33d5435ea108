#include "fuzz/generate/generator.h"

#include <array>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/breakers.h"
#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

bool InFocus(const Graph& graph, Focus focus) {
  const std::string families = FamiliesOf(graph);
  switch (focus) {
    case Focus::kBroadcast:
      return families == "pointwise" && graph.ops.size() == 1;
    case Focus::kChain:
      return families == "pointwise" && graph.ops.size() > 1;
    case Focus::kDtype:
      return families != "mma" && graph.ops.size() == 1;
    case Focus::kFusion:
      return families.find('+') != std::string::npos;
    default:
      return families == Name(focus);
  }
}

bool IsFitToFuzz(const Graph& graph) {
  const Topology topology(graph);
  return !Validate(topology) && CostOf(topology).Within(policy::kLargestCase);
}

Case Generate(Dice& dice, Focus focus) {
  return Generate(dice, focus, dice.Chance(policy::kDocumented));
}

Case Generate(Dice& dice, Focus focus, bool documented) {
  constexpr std::array kGenerators = {DrawBroadcast, DrawChain,     DrawDtype,
                                      DrawMma,       DrawMatmul,    DrawConv,
                                      DrawReduction, DrawAttention, DrawFusion};
  static_assert(kGenerators.size() == kEnumNames<Focus>.size());

  Case drawn;
  drawn.data = {static_cast<uint64_t>(dice.Between(0, 999999)),
                dice.Draw(policy::kPatterns)};
  if (focus == Focus::kMma) drawn.target = Target::kCudnn;
  while (true) {
    Sketch sketch(dice, documented);
    kGenerators[static_cast<size_t>(focus)](sketch);
    drawn.graph = sketch.Finish();
    // Illegal types and mma shapes are their generators' purpose.
    if (Validate(drawn.graph)) return drawn;
    if (IsFitToFuzz(drawn.graph)) break;
  }
  if (dice.Chance(policy::kInvalid)) BreakOneRule(dice, drawn.graph);
  return drawn;
}

}  // namespace tensorsift
