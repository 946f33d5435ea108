#ifndef TENSORSIFT_FUZZ_REDUCE_SIMPLIFY_H_
#define TENSORSIFT_FUZZ_REDUCE_SIMPLIFY_H_

// The ways in which a case can be made simpler. Each gives candidates, the
// boldest first. They take any well-wired graph, and may give graphs that are
// not valid.

#include <optional>
#include <vector>

#include "fuzz/judge/outcome.h"

namespace tensorsift {

// Beyond so many, tensors are not changed one by one.
inline constexpr size_t kFewTensors = 32;

using Candidates = std::vector<Case>;
using Simplifier = Candidates (*)(const Case&);

Candidates DropOps(const Case& test_case);
Candidates SimplifyUsage(const Case& test_case);
Candidates SimplifyLengths(const Case& test_case);
Candidates SimplifyData(const Case& test_case);
Candidates SimplifyLayouts(const Case& test_case);
Candidates SimplifyOps(const Case& test_case);
Candidates SimplifyTypes(const Case& test_case);
Candidates SimplifyRank(const Case& test_case);

Candidates ShrinkSizes(const Case& test_case);

// Whether the case lists values other than lengths.
bool HasGivenData(const Case& test_case);
// The case with this pattern's data in the place of such values.
Case WithPattern(Case test_case, Pattern pattern);

// How a backend's failures are reduced.
struct Reduction {
  std::vector<Simplifier> simplifiers;
  Simplifier shrink = nullptr;  // May be null.
  // Whether a candidate is worth a try, where the common rules would not do.
  // May be null.
  std::optional<bool> (*is_step_forward)(const Failure&,
                                         const Graph&) = nullptr;
};
Reduction MlirReduction();

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REDUCE_SIMPLIFY_H_
