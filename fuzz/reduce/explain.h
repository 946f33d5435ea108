// Works out which traits a reduced failure depends on, from the passing cases
// that the reducer saw.

#ifndef TENSORSIFT_FUZZ_REDUCE_EXPLAIN_H_
#define TENSORSIFT_FUZZ_REDUCE_EXPLAIN_H_

#include <string>
#include <vector>

#include "fuzz/judge/outcome.h"
#include "fuzz/reduce/reducer.h"

namespace tensorsift::reduce {

// Returns the neighbour that differs least from the failing case, preferring
// one that lacks a notable trait. Returns null if there are no neighbours.
const Neighbour* NearestNeighbour(const judge::Failure& failure,
                                  const std::vector<Neighbour>& neighbours);

// Returns the failure's triggers: each trait whose removal alone was seen to
// make the case pass.
std::vector<std::string> NeededTraits(const judge::Failure& failure,
                                      const std::vector<Neighbour>& neighbours);

// Returns a sentence such as "Fails only when the output has a gap between
// channels." The words "only when" are used just for traits whose removal was
// seen to make the case pass.
std::string ExplainInWords(const judge::Failure& failure,
                           const std::vector<Neighbour>& neighbours);

}  // namespace tensorsift::reduce

#endif  // TENSORSIFT_FUZZ_REDUCE_EXPLAIN_H_
