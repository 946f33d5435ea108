// Generates cases for MLIR: single mma instructions and chains of them. These
// cases get none of the layouts and ways of use that cuDNN's cases get.

#ifndef TENSORSIFT_FUZZ_GENERATE_MMA_CASES_H_
#define TENSORSIFT_FUZZ_GENERATE_MMA_CASES_H_

#include <vector>

#include "engine/graph/case.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// Returns one single-op case for each form, mix of types and sparsity selector
// of mma in the PTX ISA. The plainest cases come first.
const std::vector<Case>& LegalMmas();

// Returns a case that runs the single op twice, with the first result as the
// accumulator of the second op.
Case Doubled(const Case& single);

// Returns a random mma or a chain of them. Unless `legal` is set, one op gets
// one or two edits that are meant to make it illegal.
Case GenerateMma(Rng& rng, bool legal);
// Returns the parent, which must be valid, with new data and with either one
// more op or an edit that is meant to make an op illegal.
Case MutateMma(Rng& rng, const Case& parent);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_MMA_CASES_H_
