// The entry points that make cases: generating one from nothing, mutating one,
// and combining two.

#ifndef TENSORSIFT_FUZZ_GENERATE_GENERATOR_H_
#define TENSORSIFT_FUZZ_GENERATE_GENERATOR_H_

#include <optional>

#include "engine/graph/case.h"
#include "fuzz/generate/focus.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// Returns a new random case of the focus. Most cases are valid, and some
// violate a constraint on purpose.
Case Generate(Rng& rng, Focus focus);
// Like the function above, but `documented` says whether to try for a graph
// that NVIDIA lists as supported, or for one outside that list.
Case Generate(Rng& rng, Focus focus, bool documented);

// Returns a valid case with one small change that keeps it in the focus. Some
// children are made invalid on purpose. Returns nothing if the parent is
// outside the focus or unfit to fuzz, or if no change was found.
std::optional<Case> Mutate(Rng& rng, const Case& parent, Focus focus);

// Whether a mutant is on the wanted side of what is documented. For MLIR,
// documented means valid. For cuDNN, an invalid graph fits either side.
bool FitsSide(const Case& mutant, bool documented);

// Returns the valid case at other sizes, which are likely to run the same
// compiled kernel. One or two outer axes are resized and the notable traits
// stay. A single attention op gets another batch, heads, lengths, strides and
// scale. Returns nothing if no such sizes were found.
std::optional<Case> AtOtherSizes(Rng& rng, const Case& parent);

// Returns the first case with a part of the second: its pointwise ops as an
// epilogue, or its types or layouts. Returns nothing if the result is outside
// the focus or unfit to fuzz.
std::optional<Case> CrossOver(Rng& rng, const Case& first, const Case& second,
                              Focus focus);

// Returns false when CrossOver would fail whatever the second case is, so that
// the caller need not parse that case.
bool MayCrossInto(const Graph& first, Focus focus);

// Whether the graph is valid, and small enough that a campaign can run many
// like it.
bool IsFitToFuzz(const Graph& graph);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_GENERATOR_H_
