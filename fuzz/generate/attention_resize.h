// Varies an attention graph in ways that do not need a new compilation.

#ifndef TENSORSIFT_FUZZ_GENERATE_ATTENTION_RESIZE_H_
#define TENSORSIFT_FUZZ_GENERATE_ATTENTION_RESIZE_H_

#include <optional>

#include "engine/graph/case.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// Returns a variation of `parent`, a valid case of attention, that will mostly
// get the same compiled kernel. cuDNN compiles the types, the head sizes, the
// options and whether the sequences fill their tiles into the kernel, so those
// stay. The batch, heads, lengths, strides and scale are kernel arguments, so
// those change. Returns nothing if the graph has several ops or no variation
// was found.
std::optional<Case> AttentionAtOtherSizes(Rng& rng, const Case& parent);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_ATTENTION_RESIZE_H_
