#ifndef TENSORSIFT_FUZZ_REDUCE_EXPLAIN_H_
#define TENSORSIFT_FUZZ_REDUCE_EXPLAIN_H_

#include <string>
#include <vector>

#include "fuzz/judge/outcome.h"
#include "fuzz/reduce/reducer.h"

namespace tensorsift {

// The neighbour that differs least, and in a trait if any does. Null for none.
const Neighbour* NearestNeighbour(const Failure& failure,
                                  const std::vector<Neighbour>& neighbours);

// The traits whose removal alone was seen to give a pass.
std::vector<std::string> NeededTraits(const Failure& failure,
                                      const std::vector<Neighbour>& neighbours);

// As in "Fails only when the output has a gap between channels." It says so
// only of traits whose removal was seen to give a pass.
std::string ExplainInWords(const Failure& failure,
                           const std::vector<Neighbour>& neighbours);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REDUCE_EXPLAIN_H_
