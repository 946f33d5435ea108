#ifndef TENSORSIFT_FUZZ_JUDGE_PAIR_FEATURES_H_
#define TENSORSIFT_FUZZ_JUDGE_PAIR_FEATURES_H_

// Most bugs need two features at once, so coverage counts them in pairs.

#include <string>
#include <vector>

#include "engine/graph/topology.h"

namespace tensorsift {

// These need a valid graph.
// That of the op which the others are fused around.
Family MainFamilyOf(const Topology& topology);
// Sorted: the notable traits, the main ops and the edges of their sizes.
// Pointwise modes are too many.
std::vector<std::string> PairFeaturesOf(const Topology& topology);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_PAIR_FEATURES_H_
