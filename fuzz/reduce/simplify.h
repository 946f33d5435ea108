// Declares the simplifiers. Each returns simpler candidates for a case, with
// the largest change first. A simplifier accepts any graph whose ops refer to
// existing tensors, and may return graphs that are invalid.

#ifndef TENSORSIFT_FUZZ_REDUCE_SIMPLIFY_H_
#define TENSORSIFT_FUZZ_REDUCE_SIMPLIFY_H_

#include <optional>
#include <vector>

#include "fuzz/judge/outcome.h"

namespace tensorsift::reduce {

// In a graph with more tensors than this, simplifiers do not change the tensors
// one at a time.
inline constexpr size_t kFewTensors = 32;

using Candidates = std::vector<Case>;
using Simplifier = Candidates (*)(const Case&);

// Removes ops, and outputs that are not needed.
Candidates DropOps(const Case& test_case);
// Removes the optional parts of a legacy call: a pass, its scaling factors, its
// working in place, and what batch norm fuses.
Candidates SimplifyLegacyCall(const Case& test_case);
// Resets how the graph is built and launched to the defaults.
Candidates SimplifyUsage(const Case& test_case);
// Makes the listed sequence lengths full, or at least not zero.
Candidates SimplifyLengths(const Case& test_case);
// Replaces the data with a plainer pattern.
Candidates SimplifyData(const Case& test_case);
// Gives tensors packed strides and the default alignment.
Candidates SimplifyLayouts(const Case& test_case);
// Removes attributes, and applies the simplifications of each op's family.
Candidates SimplifyOps(const Case& test_case);
// Changes types to f32 or f16.
Candidates SimplifyTypes(const Case& test_case);
// Moves the tensors' rank towards the usual one for their ops.
Candidates SimplifyRank(const Case& test_case);

// Makes one axis smaller, together with the axes that must match it.
Candidates ShrinkSizes(const Case& test_case);

// Returns the candidates after TieLegacyTensors.
Candidates WithLegacyTensorsTied(Candidates candidates);

// Gives the tensor this type. If it had another, its listed values are dropped.
void Retype(Tensor& tensor, DataType type);

// Returns the case with generated data of this pattern. Listed values are
// dropped, except where HoldsParameters.
Case WithPattern(Case test_case, Pattern pattern);

// The simplifiers with which one library's failures are reduced.
struct ReductionStrategy {
  std::vector<Simplifier> simplifiers;
  // The simplifier that shrinks sizes, or null if there are none to shrink.
  Simplifier shrink = nullptr;
  // Decides whether a candidate graph is worth running, or returns nothing to
  // leave that to the Reducer. May be null.
  std::optional<bool> (*is_worth_trying)(const judge::Failure&,
                                         const Graph&) = nullptr;
};
ReductionStrategy MlirReductionStrategy();

}  // namespace tensorsift::reduce

#endif  // TENSORSIFT_FUZZ_REDUCE_SIMPLIFY_H_
