#include "fuzz/generate/twists.h"

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/lowered.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/policy.h"

namespace tensorsift {

namespace {

constexpr int kTwistAttempts = 12;

void DrawKernelCache(Rng& rng, Graph& graph) {
  const Dims dim = FindTensor(graph, graph.ops.back().out[0])->dim;
  for (int attempt = 0; attempt < kTwistAttempts; ++attempt) {
    const int axis = rng.Below(dim.size());
    graph.usage.kernel_cache = {
        axis, rng.Pick<int64_t>({dim[axis] * 2, dim[axis] + 1, dim[axis] + 8,
                                 std::max<int64_t>(dim[axis] / 2, 1), 64})};
    if (CacheSibling(graph)) return;
  }
}

// Plans are built for the longest sequences and the largest batch.
void DrawOverrideShapes(Rng& rng, Graph& graph) {
  const Dims dim = FindTensor(graph, graph.ops.back().out[0])->dim;
  const bool attends = graph.ops.front().name == "sdpa";
  if (attends) graph.ops.front().attributes["implementation"] = "unified";
  for (int attempt = 0; attempt < kTwistAttempts; ++attempt) {
    const int axis = attends ? rng.Pick({0, 0, 2}) : rng.Below(dim.size());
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
  do {
    switch (rng.Draw(policy::kUses)) {
      case policy::Use::kKnobs:
        usage.knob_seed = rng.Between(1, 999999);
        break;
      case policy::Use::kTransfer:
        usage.transfer =
            rng.Pick({Transfer::kCopy, Transfer::kGraph, Transfer::kPlan});
        break;
      case policy::Use::kLaunch:
        usage.launch = rng.Pick({LaunchMode::kTwice, LaunchMode::kCapture,
                                 LaunchMode::kPopulate, LaunchMode::kUpdate});
        break;
      case policy::Use::kOverrideShapes:
        DrawOverrideShapes(rng, graph);
        break;
      case policy::Use::kSmCount:
        usage.sm_count = rng.Pick<int64_t>({1, 2, 16, 64, rng.Between(1, 108)});
        break;
      case policy::Use::kOpenSource:
        usage.opensource = true;
        break;
      case policy::Use::kNames:
        // Names count only where the graph is written down.
        usage.names = rng.Pick({Naming::kShared, Naming::kEmpty});
        usage.transfer =
            rng.Pick({Transfer::kGraph, Transfer::kGraph, Transfer::kPlan});
        break;
      case policy::Use::kKernelCache:
        DrawKernelCache(rng, graph);
    }
  } while (rng.Chance(policy::kSecondUse));
}

void DrawRehearsal(Rng& rng, Graph& graph) {
  constexpr auto kFields = AllValues<Field>();
  constexpr auto kCalls = AllValues<Call>();
  if (rng.Chance(policy::kDamage)) {
    graph.usage.damage = rng.Pick({Serialized::kGraph, Serialized::kPlan});
    const int64_t first = rng.Between(1, 999999);
    graph.usage.damage_seeds = {first, first + policy::kDamagesInACase - 1};
    return;
  }
  if (rng.Chance(0.5)) {
    graph.usage.unset = {rng.Among(kFields)};
    if (const Field second = rng.Among(kFields); second > graph.usage.unset[0])
      graph.usage.unset.push_back(second);
    return;
  }
  // The first steps in their order, and then any.
  std::vector<Call>& calls = graph.usage.calls;
  calls.assign(kCalls.begin(), kCalls.begin() + rng.Between(0, 4));
  for (int64_t more = rng.Between(1, 3); more > 0; --more)
    calls.push_back(rng.Among(kCalls));
}

bool Lengthen(Rng& rng, Graph& graph) {
  const auto size = rng.Pick<int64_t>({65536, 65536, 65537, 65544, 66000});
  for (int attempt = 0; attempt < kTwistAttempts; ++attempt) {
    Graph longer = graph;
    const Tensor& operand = *FindTensor(
        longer,
        longer.ops.front()
            .in[rng.Below(std::min<size_t>(longer.ops.front().in.size(), 2))]);
    // Kernels most often put the first axis on a grid dimension of 16 bits.
    const int axis = rng.Chance(0.4) ? 0 : rng.Below(operand.dim.size());
    ChangeSize(
        longer, static_cast<int>(&operand - longer.tensors.data()), axis, size,
        rng.Pick({Tie::kSameAxis, Tie::kSameAxis, Tie::kNone, Tie::kSameSize}));
    if (!IsFitToFuzz(longer)) continue;
    graph = std::move(longer);
    return true;
  }
  return false;
}

bool SpreadFar(Rng& rng, Graph& graph) {
  const Topology topology(graph);
  for (int attempt = 0; attempt < kTwistAttempts; ++attempt) {
    Tensor& tensor = rng.Among(graph.tensors);
    const AxisOrder order = OrderOf(tensor);
    const auto outer = std::ranges::find_if(
        order, [&](int axis) { return tensor.dim[axis] > 1; });
    if (topology.RoleOf(tensor) == Role::kVirtual || outer == order.end())
      continue;
    // Past 2^31 and 2^32 in bytes, and for narrow types in elements.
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

}  // namespace tensorsift
