// Selects the traits of a graph that count as features for pairwise coverage.

#include "fuzz/judge/pair_features.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>

#include "engine/graph/family.h"
#include "engine/graph/plan.h"
#include "engine/graph/traits.h"

namespace tensorsift::judge {

Family MainFamilyOf(const Topology& topology) {
  return FamiliesIn(topology).front();
}

std::string EngineKeyOf(const Graph& graph, absl::string_view plan) {
  return absl::StrCat(Name(MainFamilyOf(Topology(graph))), " ", EngineOf(plan));
}

std::vector<std::string> PairFeaturesOf(const Topology& topology) {
  // These traits count as features whether or not they are notable.
  const std::set<std::string> also_counted = {
      "decode",        "s_kv_1",      "s_q_above_s_kv",
      "d_qk_not_d_v",  "d_above_128", "fully_masked_rows",
      "depthwise",     "padding",     "strided",
      "channels_last", "type:f16",    "type:bf16"};
  std::vector<std::string> features;
  for (const Trait& trait : DescribeTraits(topology)) {
    if (trait.kind() == "op" ? !IsElementwise({std::string(trait.value())})
                             : trait.notable || also_counted.contains(trait.id))
      features.push_back(trait.name);
  }
  if (topology.nodes().size() > 1) features.emplace_back("fused");
  std::ranges::sort(features);
  return features;
}

}  // namespace tensorsift::judge
