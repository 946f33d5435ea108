#include "fuzz/judge/pair_features.h"

#include <algorithm>
#include <set>

#include "engine/graph/traits.h"

namespace tensorsift {

Family MainFamilyOf(const Topology& topology) {
  using enum Family;
  for (Family family : {kAttention, kConv, kMoe, kMatmul, kMma, kNorm,
                        kResample, kBlockScale, kReduction, kMovement}) {
    if (topology.Has(family)) return family;
  }
  return kPointwise;
}

std::vector<std::string> PairFeaturesOf(const Topology& topology) {
  const std::set<std::string> edges = {"one query",
                                       "one key",
                                       "more queries than keys",
                                       "head sizes differ",
                                       "heads over 128",
                                       "rows without keys",
                                       "depthwise",
                                       "padding",
                                       "strided window",
                                       "channels last",
                                       "f16",
                                       "bf16"};
  std::vector<std::string> features;
  for (const Trait& trait : DescribeTraits(topology)) {
    const OpSpec* op = trait.name.starts_with("op ")
                           ? FindOpSpec(trait.name.substr(3))
                           : nullptr;
    if (op != nullptr ? op->family != Family::kPointwise
                      : trait.notable || edges.contains(trait.name))
      features.push_back(trait.name);
  }
  if (topology.nodes().size() > 1) features.emplace_back("fused");
  std::ranges::sort(features);
  return features;
}

}  // namespace tensorsift
