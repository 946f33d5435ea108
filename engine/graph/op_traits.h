#ifndef TENSORSIFT_ENGINE_GRAPH_OP_TRAITS_H_
#define TENSORSIFT_ENGINE_GRAPH_OP_TRAITS_H_

#include <vector>

#include "engine/graph/traits.h"

namespace tensorsift {

// The traits that a valid graph has because one of its ops does, or by how it
// is used.
std::vector<Trait> OpTraits(const Topology& topology);
std::vector<Trait> UsageTraits(const Usage& usage);
// All that those two give.
std::vector<Trait> AllOpAndUsageTraits();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_OP_TRAITS_H_
