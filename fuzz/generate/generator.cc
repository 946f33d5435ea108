// Chooses the generator of a focus, and draws graphs with it until one is fit
// to fuzz. Also says which graphs belong to a focus, and how much time each
// focus gets.

#include "fuzz/generate/generator.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/support.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/large.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/generate/sketch.h"
#include "fuzz/generate/variations.h"

namespace tensorsift::generate {

namespace {

// Whether some size does not fit in 16 bits.
bool HasLongExtent(const Graph& graph) {
  return std::ranges::any_of(graph.tensors, [](const Tensor& tensor) {
    return AnyAbove(tensor.dim, 65535);
  });
}

bool MayHang(const Graph& graph) {
  const Topology topology(graph);
  return !FindViolation(topology) && MayNeverFinish(topology);
}

// Whether the graph is one of the two kinds that cudnn-frontend's own
// open-source engines accept.
bool SuitsOpenSourceEngine(const Graph& graph) {
  const Op& first = graph.ops.front();
  return (first.name == "rmsnorm" && graph.ops.back().name == "swish_fwd") ||
         (first.attributes.contains("max") && first.Get("causal", false));
}

int DrawAnyFamily(Sketch& sketch) {
  return sketch.rng().Pick(
      {DrawBroadcast, DrawMatmul, DrawMatmul, DrawConv, DrawConv, DrawReduction,
       DrawAttention, DrawAttention, DrawAttention, DrawFusion, DrawFusion,
       DrawNorm, DrawNorm, DrawResample, DrawMovement, DrawFramework})(sketch);
}

// A focus's generator, and its relative share of a campaign's time.
struct FocusSpec {
  Focus focus;
  int (*draw)(Sketch&);
  double time_share;
};

const FocusSpec& SpecOf(Focus focus) {
  static constexpr auto kSpecs = std::to_array<FocusSpec>({
      {Focus::kBroadcast, DrawBroadcast, 4},
      {Focus::kChain, DrawChain, 1},
      {Focus::kDtype, DrawDtype, 1},
      {Focus::kMma, DrawMma, 0.3},
      {Focus::kMatmul, DrawMatmul, 1.2},
      {Focus::kConv, DrawConv, 4},
      {Focus::kReduction, DrawReduction, 2.5},
      {Focus::kAttention, DrawAttention, 30},
      {Focus::kFusion, DrawFusion, 2.5},
      {Focus::kNorm, DrawNorm, 2.5},
      {Focus::kResample, DrawResample, 0.8},
      {Focus::kMovement, DrawMovement, 0.8},
      {Focus::kPrecision, DrawPrecision, 1.5},
      {Focus::kBlockScale, DrawBlockScale, 0.4},
      {Focus::kMoe, DrawMoe, 0.4},
      {Focus::kUsage, DrawAnyFamily, 2},
      {Focus::kLifecycle, DrawAnyFamily, 0.3},
      {Focus::kExtent, DrawAnyFamily, 1},
      {Focus::kFp8Keyless, DrawKeylessFp8Attention, 1},
      {Focus::kLarge, nullptr, 1.5},  // GenerateLarge draws these graphs.
      {Focus::kLegacy, DrawLegacy, 6},
      {Focus::kFramework, DrawFramework, 5},
  });
  static_assert(
      std::ranges::equal(kSpecs, AllValues<Focus>(), {}, &FocusSpec::focus));
  return kSpecs[static_cast<size_t>(focus)];
}

// Sometimes makes a graph of legacy calls invalid. Few violations can be put to
// those calls, so the others, which test only our validator, are mostly undone.
void MaybeMakeLegacyInvalid(Rng& rng, Graph& graph) {
  if (!rng.Chance(3 * kInvalidChance)) return;
  Graph broken = graph;
  MakeInvalid(rng, broken);
  if (FindViolation(broken)->visible_to_library || rng.Chance(kInvalidChance))
    graph = std::move(broken);
}

// Gives a random tensor a common type, if it is a float without listed values.
void RetypeOneFloat(Rng& rng, Graph& graph) {
  Tensor& tensor = rng.Among(graph.tensors);
  if (!IsFloat(tensor.type) || !tensor.values.empty()) return;
  tensor.type = DrawCommonType(rng);
  TieLegacyTensors(graph);
}

// Makes one attempt at a graph, and returns nothing if it cannot be used.
// `long_extent` asks for a size past 65,535.
std::optional<Graph> DrawGraph(Rng& rng, Focus focus, bool documented,
                               bool long_extent) {
  Sketch sketch(rng, documented);
  sketch.tiny = long_extent;
  if (!documented && rng.Chance(kNoEngineChance / 2))
    sketch.type = rng.Any<DataType>();
  SpecOf(focus).draw(sketch);
  Graph graph = sketch.Finish();
  if (!documented && rng.Chance(kNoEngineChance)) RetypeOneFloat(rng, graph);
  // Three focuses keep the graphs that come out invalid: illegal types and mma
  // shapes are part of what their generators test.
  const bool keeps_invalid = focus == Focus::kDtype || focus == Focus::kMma ||
                             focus == Focus::kBroadcast;
  if (FindViolation(graph))
    return keeps_invalid ? std::optional(graph) : std::nullopt;
  if (rng.Chance(kSharedOperandChance)) ShareOperand(rng, graph);
  if (!IsFitToFuzz(graph) || (long_extent && !MakeOneSizeLong(rng, graph)))
    return std::nullopt;
  const bool huge_stride = !long_extent && (focus == Focus::kExtent ||
                                            (!documented && rng.Chance(0.02)));
  if (huge_stride && !MakeOneStrideHuge(rng, graph)) return std::nullopt;
  if (MayHang(graph) != (focus == Focus::kFp8Keyless)) return std::nullopt;
  if (focus == Focus::kLegacy) {
    MaybeMakeLegacyInvalid(rng, graph);
    return graph;
  }
  if (focus == Focus::kUsage || rng.Chance(kUsageChance)) DrawUsage(rng, graph);
  if (SuitsOpenSourceEngine(graph) && rng.Chance(0.3))
    graph.usage.opensource = true;
  if (focus == Focus::kLifecycle) DrawApiMisuse(rng, graph);
  if (rng.Chance(kInvalidChance)) MakeInvalid(rng, graph);
  return graph;
}

}  // namespace

std::vector<Focus> DefaultFocuses() {
  constexpr auto kAll = AllValues<Focus>();
  std::vector<Focus> focuses(kAll.begin(), kAll.end());
  std::erase(focuses, Focus::kFp8Keyless);
  std::erase(focuses, Focus::kLarge);
  return focuses;
}

std::vector<Focus> CampaignFocuses() {
  std::vector<Focus> focuses = DefaultFocuses();
  focuses.push_back(Focus::kLarge);
  return focuses;
}

double TimeShareOf(Focus focus) { return SpecOf(focus).time_share; }

bool InFocus(const Graph& graph, Focus focus) {
  if ((graph.api == Api::kLegacy) != (focus == Focus::kLegacy) ||
      graph.usage.UsesThrowawayGraph() != (focus == Focus::kLifecycle) ||
      MayHang(graph) != (focus == Focus::kFp8Keyless))
    return false;
  const std::string families = FamiliesOf(graph);
  const auto any_tensor = [&](auto holds) {
    return std::ranges::any_of(graph.tensors, holds);
  };
  switch (focus) {
    case Focus::kBroadcast:
      return families == "pointwise" && graph.ops.size() == 1;
    case Focus::kChain:
      return families == "pointwise" && graph.ops.size() > 1;
    case Focus::kDtype:
      return families != "mma" && graph.ops.size() == 1;
    case Focus::kFusion:
      return absl::StrContains(families, '+') &&
             !absl::StrContains(families, "rope");
    case Focus::kAttention:
      return families == "attention" || absl::StrContains(families, "rope");
    case Focus::kMovement:
    case Focus::kBlockScale:
      return absl::StrContains(families, Name(focus));
    case Focus::kPrecision:
      return (families.starts_with("matmul") || families.starts_with("conv")) &&
             any_tensor([](const Tensor& tensor) {
               return !IsCommonFloat(tensor.type);
             });
    case Focus::kFramework:
      return (families.starts_with("matmul") || families.starts_with("conv")) &&
             absl::StrContains(families, "pointwise");
    case Focus::kUsage:
      return graph.usage != Usage();
    case Focus::kExtent:
      return HasLongExtent(graph) || any_tensor([](const Tensor& tensor) {
               return tensor.dim.size() == tensor.stride.size() &&
                      SpanBytes(tensor) > INT32_MAX;
             });
    case Focus::kLarge:
      return IsLarge(graph);
    case Focus::kLifecycle:
    case Focus::kFp8Keyless:
    case Focus::kLegacy:
      return true;
    default:
      return families == Name(focus);
  }
}

bool IsFitToFuzz(const Graph& graph) {
  // A graph with a size past 65,535 needs more room, and takes seconds.
  constexpr Cost kLargestLongCaseCost = {.elements = 0x1p22 * 1.1,
                                         .buffer_bytes = 0x1p24,
                                         .multiplications = 0x1p25};
  const Topology topology(graph);
  return !FindViolation(topology) &&
         CostOf(topology).Within(HasLongExtent(graph) ? kLargestLongCaseCost
                                                      : kLargestCaseCost);
}

Case Generate(Rng& rng, Focus focus) {
  // About half of the valid graphs are documented, because a wrong answer
  // matters most where NVIDIA promises a right one.
  return Generate(rng, focus, rng.Chance(0.56));
}

Case Generate(Rng& rng, Focus focus, bool documented) {
  if (focus == Focus::kLarge) return GenerateLarge(rng, documented);
  // Most mma cases are for MLIR, and the rest for cuDNN.
  if (focus == Focus::kMma && !rng.Chance(0.15))
    return GenerateMma(rng, documented);
  Case drawn{.data = DrawData(rng)};
  if (focus == Focus::kMma) drawn.library = Library::kCudnn;
  // This choice is made outside the loop. Attempts at a long graph fail more
  // often, so choosing anew each time would lower their share.
  const double chance_in_other_focuses = focus == Focus::kAttention ||
                                                 focus == Focus::kLegacy ||
                                                 focus == Focus::kNorm
                                             ? 0.02
                                             : 0;
  const bool long_extent =
      rng.Chance(focus == Focus::kExtent ? 0.4 : chance_in_other_focuses);
  while (true) {
    if (std::optional<Graph> graph =
            DrawGraph(rng, focus, documented, long_extent)) {
      drawn.graph = *std::move(graph);
      // Far-apart scores make some labels very unlikely, which a CTC loss must
      // still tell from impossible.
      if (drawn.graph.ops.front().name == "ctc_loss" && rng.Chance(0.15))
        drawn.data.pattern = Pattern::kHighLogits;
      return drawn;
    }
  }
}

}  // namespace tensorsift::generate
