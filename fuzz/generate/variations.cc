// Draws ways of use and misuses of the API, and pushes one size or stride of a
// graph past a 16-bit or 32-bit limit.

#include "fuzz/generate/variations.h"

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/lowered.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/generator.h"

namespace tensorsift::generate {

namespace {

constexpr int kVariationAttempts = 12;

void DrawKernelCache(Rng& rng, Graph& graph) {
  const Dims dim = FindTensor(graph, graph.ops.back().out[0])->dim;
  for (int attempt = 0; attempt < kVariationAttempts; ++attempt) {
    const int axis = rng.Below(dim.size());
    graph.usage.kernel_cache = {
        axis, rng.Pick<int64_t>({dim[axis] * 2, dim[axis] + 1, dim[axis] + 8,
                                 std::max<int64_t>(dim[axis] / 2, 1), 64})};
    if (CacheWarmupGraph(graph)) return;
  }
}

// Has the plans built for a larger size than the one that is executed, as an
// application builds them for its longest sequences and largest batch.
void DrawOverrideShapes(Rng& rng, Graph& graph) {
  const Dims dim = FindTensor(graph, graph.ops.back().out[0])->dim;
  const bool is_attention = graph.ops.front().name == "sdpa";
  if (is_attention) graph.ops.front().attributes["implementation"] = "unified";
  for (int attempt = 0; attempt < kVariationAttempts; ++attempt) {
    const int axis = is_attention ? rng.Pick({0, 0, 2}) : rng.Below(dim.size());
    graph.usage.override_shapes = {
        axis,
        rng.Pick<int64_t>({dim[axis] * 2, dim[axis] + 8, dim[axis] + 128})};
    if (!std::ranges::equal(DeclaredGraph(graph).tensors, graph.tensors, {},
                            &Tensor::dim, &Tensor::dim))
      return;
  }
  graph.usage.override_shapes.clear();
}

}  // namespace

void DrawUsage(Rng& rng, Graph& graph) {
  Usage& usage = graph.usage;
  const auto transfer = [&] {
    usage.transfer =
        rng.Pick({Transfer::kCopy, Transfer::kGraph, Transfer::kPlan});
  };
  const auto launch = [&] {
    usage.launch = rng.Pick({LaunchMode::kTwice, LaunchMode::kCapture,
                             LaunchMode::kPopulate, LaunchMode::kUpdate,
                             LaunchMode::kOrphan});
  };
  const auto contend = [&] {
    usage.launch = rng.Pick({LaunchMode::kStreams, LaunchMode::kThreads,
                             LaunchMode::kLateInputs, LaunchMode::kBusySms});
  };
  const auto limit_sms = [&] {
    usage.sm_count = rng.Pick<int64_t>({1, 2, 16, 64, rng.Between(1, 108)});
  };
  // Tensor names matter only when the graph or the plan is serialized.
  const auto rename_tensors = [&] {
    usage.names = rng.Pick({Naming::kShared, Naming::kEmpty});
    usage.transfer =
        rng.Pick({Transfer::kGraph, Transfer::kGraph, Transfer::kPlan});
  };
  do {
    rng.RunOneOf({{3, [&] { usage.knob_seed = rng.Between(1, 999999); }},
                  {3, transfer},
                  {4, launch},
                  {4, contend},
                  {1.5, [&] { DrawKernelCache(rng, graph); }},
                  {1.5, [&] { DrawOverrideShapes(rng, graph); }},
                  {1, limit_sms},
                  {0.5, [&] { usage.opensource = true; }},
                  {1, rename_tensors}});
  } while (rng.Chance(0.25));
}

void DrawApiMisuse(Rng& rng, Graph& graph) {
  constexpr auto kCalls = AllValues<Call>();
  if (rng.Chance(0.25)) {
    constexpr int64_t kDamagesInACase = 32;
    graph.usage.damage = rng.Pick({Serialized::kGraph, Serialized::kPlan});
    const int64_t first = rng.Between(1, 999999);
    graph.usage.damage_seeds = {first, first + kDamagesInACase - 1};
    return;
  }
  if (rng.Chance(0.5)) {
    graph.usage.unset = {rng.Any<Field>()};
    if (const Field second = rng.Any<Field>(); second > graph.usage.unset[0])
      graph.usage.unset.push_back(second);
    return;
  }
  // Up to four of the usual calls come in their right order, and then random
  // calls follow.
  std::vector<Call>& calls = graph.usage.calls;
  calls.assign(kCalls.begin(), kCalls.begin() + rng.Between(0, 4));
  for (int64_t more = rng.Between(1, 3); more > 0; --more)
    calls.push_back(rng.Among(kCalls));
}

bool MakeOneSizeLong(Rng& rng, Graph& graph) {
  const auto size = rng.Pick<int64_t>({65536, 65536, 65537, 65544, 66000});
  for (int attempt = 0; attempt < kVariationAttempts; ++attempt) {
    Graph longer = graph;
    const int operand = DrawMainOperand(rng, longer);
    // Kernels most often put the first axis on a grid dimension of 16 bits.
    const int axis =
        rng.Chance(0.4) ? 0 : rng.Below(longer.tensors[operand].dim.size());
    ChangeSize(longer, operand, axis, size,
               rng.Pick({ResizeScope::kSameAxis, ResizeScope::kSameAxis,
                         ResizeScope::kNone, ResizeScope::kSameSize}));
    if (!IsFitToFuzz(longer)) continue;
    graph = std::move(longer);
    return true;
  }
  return false;
}

bool MakeOneStrideHuge(Rng& rng, Graph& graph) {
  const Topology topology(graph);
  for (int attempt = 0; attempt < kVariationAttempts; ++attempt) {
    Tensor& tensor = rng.Among(graph.tensors);
    const std::optional<int> outer = OutermostAxis(tensor);
    if (topology.RoleOf(tensor) == Role::kVirtual || !outer) continue;
    // The span passes 2^31, 2^32 or 2^33 bytes. For narrow types it then also
    // passes 2^31 or 2^32 elements.
    const int64_t span =
        (int64_t{1} << rng.Between(31, 33)) / ElementBytes(tensor.type);
    const int64_t old_stride =
        std::exchange(tensor.stride[*outer],
                      (span / (tensor.dim[*outer] - 1) / 256 + 1) * 256);
    if (IsFitToFuzz(graph)) return true;
    tensor.stride[*outer] = old_stride;
  }
  return false;
}

}  // namespace tensorsift::generate
