#ifndef TENSORSIFT_FUZZ_GENERATE_ATTENTION_SIBLINGS_H_
#define TENSORSIFT_FUZZ_GENERATE_ATTENTION_SIBLINGS_H_

#include <optional>

#include "engine/graph/case.h"
#include "fuzz/generate/rng.h"

namespace tensorsift {

// Another graph that will mostly get the same compiled kernel as this valid one
// of a single attention op. cuDNN compiles in the types, the head sizes, the
// options and whether the sequences fill their tiles. The batch, the heads, the
// lengths, the strides and the scale are arguments, and those change.
std::optional<Case> AttentionSibling(Rng& rng, const Case& parent);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GENERATE_ATTENTION_SIBLINGS_H_
