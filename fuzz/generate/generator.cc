#include "fuzz/generate/generator.h"

#include <algorithm>

#include <absl/strings/match.h>

#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/breakers.h"
#include "fuzz/generate/large.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"
#include "fuzz/generate/twists.h"

namespace tensorsift {

namespace {

bool HasLongExtent(const Graph& graph) {
  return std::ranges::any_of(graph.tensors, [](const Tensor& tensor) {
    return std::ranges::any_of(tensor.dim,
                               [](int64_t size) { return size > 65535; });
  });
}

bool MayHang(const Graph& graph) {
  const Topology topology(graph);
  return !Validate(topology) && MayNeverFinish(topology);
}

// The frontends' own engines take these two.
bool SuitsOpenSource(const Graph& graph) {
  const Op& first = graph.ops.front();
  return (first.name == "rmsnorm" && graph.ops.back().name == "swish_fwd") ||
         (first.attributes.contains("max") && first.Get("causal", false));
}

int DrawAny(Sketch& sketch) {
  return sketch.rng().Pick(
      {DrawBroadcast, DrawMatmul, DrawMatmul, DrawConv, DrawConv, DrawReduction,
       DrawAttention, DrawAttention, DrawAttention, DrawFusion, DrawFusion,
       DrawNorm, DrawNorm, DrawResample, DrawMovement})(sketch);
}

// Empty when the graph turns out unfit.
std::optional<Graph> DrawGraph(Rng& rng, Focus focus, bool documented,
                               bool long_extent) {
  constexpr std::array kGenerators = {DrawBroadcast,
                                      DrawChain,
                                      DrawDtype,
                                      DrawMma,
                                      DrawMatmul,
                                      DrawConv,
                                      DrawReduction,
                                      DrawAttention,
                                      DrawFusion,
                                      DrawNorm,
                                      DrawResample,
                                      DrawMovement,
                                      DrawPrecision,
                                      DrawBlockScale,
                                      DrawMoe,
                                      DrawAny,
                                      DrawAny,
                                      DrawAny,
                                      DrawKeylessFp8Attention};
  static_assert(kGenerators.size() == static_cast<size_t>(Focus::kLarge));
  Sketch sketch(rng, documented);
  sketch.tiny = long_extent;
  kGenerators[static_cast<size_t>(focus)](sketch);
  Graph graph = sketch.Finish();
  // Illegal types and mma shapes are their generators' purpose.
  if (Validate(graph))
    return focus == Focus::kDtype || focus == Focus::kMma ||
                   focus == Focus::kBroadcast
               ? std::optional(graph)
               : std::nullopt;
  if (!IsFitToFuzz(graph) || (long_extent && !Lengthen(rng, graph)))
    return std::nullopt;
  const bool far =
      !long_extent && (focus == Focus::kExtent ||
                       (!documented && rng.Chance(policy::kFarStride)));
  if (far && !SpreadFar(rng, graph)) return std::nullopt;
  if (MayHang(graph) != (focus == Focus::kFp8Keyless)) return std::nullopt;
  if (focus == Focus::kUsage || rng.Chance(policy::kUsage))
    DrawUsage(rng, graph);
  if (SuitsOpenSource(graph) && rng.Chance(0.3)) graph.usage.opensource = true;
  if (focus == Focus::kLifecycle) DrawRehearsal(rng, graph);
  if (rng.Chance(policy::kInvalid)) BreakOneRule(rng, graph);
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

bool InFocus(const Graph& graph, Focus focus) {
  if (graph.usage.HasRehearsal() != (focus == Focus::kLifecycle) ||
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
               return !IsHalfWidth(tensor.type) &&
                      tensor.type != DataType::kF32;
             });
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
      return true;
    default:
      return families == Name(focus);
  }
}

bool IsFitToFuzz(const Graph& graph) {
  const Topology topology(graph);
  return !Validate(topology) &&
         CostOf(topology).Within(HasLongExtent(graph) ? policy::kLargestLongCase
                                                      : policy::kLargestCase);
}

Case Generate(Rng& rng, Focus focus) {
  return Generate(rng, focus, rng.Chance(policy::kDocumented));
}

Case Generate(Rng& rng, Focus focus, bool documented) {
  if (focus == Focus::kLarge) return GenerateLarge(rng, documented);
  if (focus == Focus::kMma && !rng.Chance(policy::kMmaOnCudnn))
    return GenerateMma(rng, documented);
  Case drawn;
  drawn.data = {static_cast<uint64_t>(rng.Between(0, 999999)),
                rng.Draw(policy::kPatterns)};
  if (focus == Focus::kMma) drawn.target = Target::kCudnn;
  // Decided once, or the long graphs that fail to come about would lower their
  // own share.
  const bool long_extent = rng.Chance(policy::LongExtentShare(focus));
  while (true) {
    if (std::optional<Graph> graph =
            DrawGraph(rng, focus, documented, long_extent)) {
      drawn.graph = *std::move(graph);
      return drawn;
    }
  }
}

}  // namespace tensorsift
