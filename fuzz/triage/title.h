// Describes a finding in one line, for lists and bug reports.

#ifndef TENSORSIFT_FUZZ_TRIAGE_TITLE_H_
#define TENSORSIFT_FUZZ_TRIAGE_TITLE_H_

#include <string>

#include "fuzz/triage/finding.h"

namespace tensorsift::triage {

// Returns a title in the words that people search a bug tracker with, such as
// "Wrong values from conv_fprop (f16) on eng22: groups".
std::string TitleOf(const Finding& finding);

// Returns the release on which the finding was seen, such as "cuDNN 9.29.0
// JIT-only" or "MLIR 22.1.8".
std::string ReleaseOf(const Finding& finding);

// Returns text such as "x [8, 32, 16, 16] and w [32, 32, 3, 3]", for the first
// few inputs of a valid graph.
std::string DescribeInputs(const Graph& graph);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_TITLE_H_
