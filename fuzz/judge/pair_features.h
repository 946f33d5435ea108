// Lists the features of a graph that coverage counts in pairs, because most
// bugs need two features at once.

#ifndef TENSORSIFT_FUZZ_JUDGE_PAIR_FEATURES_H_
#define TENSORSIFT_FUZZ_JUDGE_PAIR_FEATURES_H_

#include <string>
#include <vector>

#include "engine/graph/topology.h"

namespace tensorsift::judge {

// Returns the family of the op that a valid graph's other ops are fused around.
Family MainFamilyOf(const Topology& topology);

// Returns text such as "conv eng3" for the engine of a valid graph's plan. An
// engine's number means something only together with the main op's family.
std::string EngineKeyOf(const Graph& graph, absl::string_view plan);

// Returns a valid graph's features, sorted: its notable traits, a few common
// ones, its ops, and "fused" if it has several ops. Elementwise ops are left
// out, as they would make too many pairs.
std::vector<std::string> PairFeaturesOf(const Topology& topology);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_PAIR_FEATURES_H_
