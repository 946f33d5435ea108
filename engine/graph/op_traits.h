// The traits that a graph gets from its individual ops and from its Usage.

#ifndef TENSORSIFT_ENGINE_GRAPH_OP_TRAITS_H_
#define TENSORSIFT_ENGINE_GRAPH_OP_TRAITS_H_

#include <vector>

#include "engine/graph/traits.h"

namespace tensorsift {

// Returns each trait that some op of a valid graph has, in the order of
// signatures.
std::vector<Trait> OpTraits(const Topology& topology);
// Returns a trait for each way in which the usage differs from the default.
std::vector<Trait> UsageTraits(const Usage& usage);
// Returns every trait that OpTraits or UsageTraits can return.
std::vector<Trait> AllOpAndUsageTraits();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_OP_TRAITS_H_
