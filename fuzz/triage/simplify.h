#ifndef TENSORSIFT_FUZZ_TRIAGE_SIMPLIFY_H_
#define TENSORSIFT_FUZZ_TRIAGE_SIMPLIFY_H_

// The ways in which a case can be made simpler. Each gives candidates, the
// boldest first. They take any well-wired graph, and may give graphs that are
// not valid.

#include <vector>

#include "engine/graph/case.h"

namespace tensorsift {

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
// Needs CanWriteInstructions.
Candidates SimplifyMma(const Case& test_case);
Candidates ShrinkSizes(const Case& test_case);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_SIMPLIFY_H_
