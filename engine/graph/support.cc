// Combines the families' support checks with the requirements that apply to any
// graph: those on its memory, its connectivity and its usage.

#include "engine/graph/support.h"

#include <algorithm>

#include "engine/graph/family.h"
#include "engine/graph/lowered.h"
#include "engine/graph/traits.h"

namespace tensorsift {
namespace {

void AssessMemory(const Topology& topology, Support& support) {
  support.Cite(kBackendReference);
  for (const Tensor& tensor : topology.graph().tensors) {
    if (topology.RoleOf(tensor) == Role::kVirtual) continue;
    // PyTorch passes strides of 0 to attention despite this requirement, so the
    // answer there is unknown.
    if (std::ranges::min(tensor.stride) < 1)
      support.Limit(topology.Has(Family::kAttention) ? Documented::kUnknown
                                                     : Documented::kNo,
                    "every stride is positive");
    support.Require(tensor.alignment % ElementBytes(tensor.type) == 0,
                    "an alignment is a multiple of the element's size");
    support.Expect(
        tensor.vector_count == 1,
        "vectorized tensors are left to the legacy functions' tables");
  }
}

// Whether the override is of the kind that NVIDIA documents: a single forward
// attention whose batch shrinks, or whose sequences shrink by whole tiles of
// 128.
bool IsDocumentedOverride(const Topology& topology) {
  const Graph declared = DeclaredGraph(topology.graph());
  const Node& node = topology.nodes().front();
  if (topology.nodes().size() > 1 || node.op->name != "sdpa") return false;
  return std::ranges::all_of(node.in, [&](const Tensor* tensor) {
    const Dims& built = declared.tensors[topology.IndexOf(*tensor)].dim;
    const Dims& dim = tensor->dim;
    return dim[0] <= built[0] && dim[1] == built[1] && dim[3] == built[3] &&
           (dim[2] == built[2] ||
            (dim[2] < built[2] && dim[2] % 128 == 0 && built[2] % 128 == 0));
  });
}

void AssessUsage(const Topology& topology, Support& support) {
  const Usage& usage = topology.graph().usage;
  support.Cite(kFrontendDocs);
  support.Require(!usage.UsesThrowawayGraph(),
                  "an application sets every field, keeps the order of the "
                  "calls, and reads back what it wrote");
  support.Expect(usage.transfer != Transfer::kCopy,
                 "nothing is said of copying a graph");
  support.Expect(usage.transfer != Transfer::kGraph,
                 "a graph's JSON is offered for logs, and not for executing");
  support.Expect(usage.launch != LaunchMode::kThreads,
                 "cuDNN's functions are thread-safe, but nothing says that one "
                 "plan is");
  support.Expect(usage.launch != LaunchMode::kCapture &&
                     usage.launch != LaunchMode::kOrphan,
                 "nothing says which engines can be captured from a stream");
  support.Expect(
      usage.kernel_cache.empty() || !topology.Has(Family::kAttention),
      "attention's unified form refuses dynamic shapes");
  support.Expect(!usage.opensource, "the open-source engines are experimental");
  support.Expect(
      usage.sm_count == 0 ||
          (support.platform().sm == 90 && topology.nodes().size() == 1 &&
           topology.Has(Family::kConv) &&
           usage.sm_count <= kGpuProfiles.front().multiprocessors),
      "an SM count is listed for convolutions on Hopper");
  if (usage.override_shapes.empty()) return;
  support.Require(support.IsAtLeast(9, 21),
                  "overriding shapes needs cuDNN 9.21");
  support.Cite(kAttentionPage);
  support.Expect(IsDocumentedOverride(topology),
                 "shapes are overridden in attention's forward pass, within "
                 "the declared ones and by whole tiles");
}

}  // namespace

Support SupportOf(const Topology& topology, const Platform& platform) {
  Support support(platform);
  if (topology.graph().api == Api::kLegacy) {
    support.Cite(kLegacyReference);
    AssessLegacySupport(topology, support);
    AssessMemory(topology, support);
    return support;
  }
  if (FamilyOf(FamiliesIn(topology).front()).has_generic_fusions)
    AssessFusionSupport(topology, support);
  for (const Node& node : topology.nodes()) {
    if (const auto assess = FamilyOf(node).assess_support)
      assess(node, topology, support);
  }
  support.Cite(kSurface70);
  support.Require(IsConnected(topology), "a graph is one connected pattern");
  AssessMemory(topology, support);
  AssessUsage(topology, support);
  return support;
}

}  // namespace tensorsift
