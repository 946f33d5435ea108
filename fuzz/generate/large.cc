// Draws large graphs until one fits the GPU, estimates what checking a graph
// costs, and chooses data that suits long sums.

#include "fuzz/generate/large.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/size_class.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/layers.h"
#include "fuzz/generate/variations.h"

namespace tensorsift::generate {

namespace {

double MultiplicationsOf(const Node& node) {
  if (const auto count = FamilyOf(node).multiplications) return count(node);
  return static_cast<double>(ElementCount(node.out[0]->dim)) *
         static_cast<double>(node.spec->terms(node));
}

// Raises the outermost stride of a random input or output, so that it spans
// about 2^31 or 2^32 elements or bytes. Returns whether the stride grew.
bool StretchOuterStride(Rng& rng, Graph& graph) {
  Tensor& tensor = rng.Among(graph.tensors);
  const std::optional<int> outer = OutermostAxis(tensor);
  if (Topology(graph).RoleOf(tensor) == Role::kVirtual || !outer ||
      tensor.stride[*outer] == 1)
    return false;
  constexpr int64_t kAlignment = 256;
  const int64_t step =
      DrawOverflowCount(rng, tensor.type) / (tensor.dim[*outer] - 1);
  const int64_t stride = (step / kAlignment + rng.Between(0, 1)) * kAlignment;
  return stride > std::exchange(tensor.stride[*outer], stride);
}

std::optional<Graph> DrawLargeGraph(Rng& rng, bool documented,
                                    LayerGenerator layer, SizeLimit limit) {
  Sketch sketch(rng, documented);
  sketch.type = rng.Draw<DataType>(
      {{4, DataType::kF16}, {4, DataType::kBf16}, {2, DataType::kF32}});
  sketch.odd_tensors = 0.5;
  layer(sketch, limit);
  Graph graph = sketch.Finish();
  if (FindViolation(graph) ||
      (limit == SizeLimit::kStride && !StretchOuterStride(rng, graph)) ||
      !IsFitToFuzzLarge(graph))
    return std::nullopt;
  if (rng.Chance(kUsageChance)) DrawUsage(rng, graph);
  return graph;
}

}  // namespace

bool IsLarge(const Graph& graph) {
  const Topology topology(graph);
  return !FindViolation(topology) && SizeClassOf(topology) == SizeClass::kLarge;
}

Demand DemandOf(const Topology& topology) {
  // Each buffer is copied for its checks, and cuDNN may keep one more copy in
  // another layout in the workspace. For an element of a virtual tensor, the
  // reference stores its bound.
  constexpr double kCopiesOfInput = 3;
  constexpr double kCopiesOfOutput = 6;
  constexpr double kBytesOfVirtualElement = 24;
  Demand demand;
  for (const Tensor& tensor : topology.graph().tensors) {
    const Role role = topology.RoleOf(tensor);
    demand.bytes +=
        role == Role::kVirtual
            ? kBytesOfVirtualElement *
                  static_cast<double>(ElementCount(tensor.dim))
            : (role == Role::kInput ? kCopiesOfInput : kCopiesOfOutput) *
                  static_cast<double>(SpanBytes(tensor));
  }
  for (const Node& node : topology.nodes())
    demand.multiplications += MultiplicationsOf(node);
  return demand;
}

bool IsFitToFuzzLarge(const Graph& graph) {
  // These limits are three quarters of a GPU with 80 GB, and about half a
  // second of the reference's kernels.
  constexpr double kMostBytes = 60e9;
  constexpr double kMostMultiplications = 0x1p41;
  if (!IsLarge(graph)) return false;
  const Demand demand = DemandOf(Topology(graph));
  // Overlapping tensors are left out, because the value of each of their
  // elements depends on all the elements before it.
  return demand.bytes <= kMostBytes &&
         demand.multiplications <= kMostMultiplications &&
         std::ranges::all_of(graph.tensors, [](const Tensor& tensor) {
           return FindOverlap(tensor).kind == Overlap::Kind::kNone;
         });
}

DataSpec DrawLargeData(Rng& rng, const Graph& graph) {
  // Sums with more terms than these get integers, and then sparse integers.
  // Otherwise their error bounds would admit any result.
  constexpr int64_t kLongestInexactSum = 1 << 10;
  constexpr int64_t kLongestDenseSum = 1 << 20;
  const uint64_t seed = DrawDataSeed(rng);
  const Topology topology(graph);
  int64_t terms = 1;
  for (const Node& node : topology.nodes())
    terms = std::max(terms, node.spec->terms(node));
  if (terms <= kLongestInexactSum)
    return {seed, rng.Draw<Pattern>(
                      {{3, Pattern::kIntegers}, {1, Pattern::kRandom}})};
  const bool multiplies = HasFamilyThat(topology, &FamilySpec::sums_products);
  return {seed, multiplies && terms > kLongestDenseSum ? Pattern::kSparse
                                                       : Pattern::kIntegers};
}

Case GenerateLarge(Rng& rng, bool documented) {
  constexpr int kAttempts = 100;
  // The layer and the limit are kept over many attempts. Otherwise the ones
  // that seldom fit the GPU would get less than their share.
  const LayerGenerator layer = DrawLayer(rng);
  while (true) {
    const auto limit = rng.Draw<SizeLimit>({{4, SizeLimit::kNone},
                                            {2, SizeLimit::kGrid},
                                            {3, SizeLimit::kIndex},
                                            {1, SizeLimit::kStride}});
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      if (std::optional<Graph> graph =
              DrawLargeGraph(rng, documented, layer, limit))
        return {.graph = *graph, .data = DrawLargeData(rng, *graph)};
    }
  }
}

}  // namespace tensorsift::generate
