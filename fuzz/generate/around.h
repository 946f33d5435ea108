// Makes cases that resemble a user's own graphs, for `tensorsift fuzz
// --around`.

#ifndef TENSORSIFT_FUZZ_GENERATE_AROUND_H_
#define TENSORSIFT_FUZZ_GENERATE_AROUND_H_

#include <optional>

#include "engine/graph/case.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// Halves sizes of the valid case until it is fit to fuzz. Returns nothing if
// that does not succeed.
std::optional<Case> ShrinkToFit(Rng& rng, Case original);

// Returns `parent`, which must be fit to fuzz, with new data and up to three
// mutations.
Case MutateAround(Rng& rng, Case parent);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_AROUND_H_
