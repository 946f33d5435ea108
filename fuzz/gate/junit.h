#ifndef TENSORSIFT_FUZZ_GATE_JUNIT_H_
#define TENSORSIFT_FUZZ_GATE_JUNIT_H_

#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/gate/comparison.h"
#include "fuzz/gate/results.h"

namespace tensorsift {

// One test for each case. What fails the gate is a failure; what was not
// checked, or fails in a known or flaky way, is skipped. A `status` that is not
// OK is an error, so that no CI page shows such a gate as green.
std::string FormatJunit(const Results& results,
                        const std::vector<Remark>& remarks,
                        const absl::Status& status);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_JUNIT_H_
