// Says which traits and pairs of features no valid graph has, so that a
// campaign does not count them among what it has missed.

#ifndef TENSORSIFT_FUZZ_STORE_IMPOSSIBLE_H_
#define TENSORSIFT_FUZZ_STORE_IMPOSSIBLE_H_

#include <set>
#include <string>
#include <utility>

#include "engine/graph/traits.h"

namespace tensorsift::store {

// Whether no valid graph has the trait.
bool CannotExist(const Trait& trait);

// Two features by their names, in alphabetical order.
using FeaturePair = std::pair<std::string, std::string>;

// Returns the pairs among `features` that no valid graph of the named family
// has, as long as only pointwise ops are fused with the family's op. The answer
// errs on one side: a pair that is not returned may still be impossible.
std::set<FeaturePair> ImpossiblePairs(const std::string& family,
                                      const std::set<std::string>& features);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_IMPOSSIBLE_H_
