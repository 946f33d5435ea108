#ifndef TENSORSIFT_FUZZ_TARGETS_FEATURES_H_
#define TENSORSIFT_FUZZ_TARGETS_FEATURES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/case.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

inline constexpr size_t kFeatureCount = 1 << 17;

// cuDNN is closed, so its coverage is what can be seen from outside: engines,
// knobs, reasons for refusal and verdicts, against the graph's ops, types and
// traits. Each is a number below kFeatureCount.
std::vector<uint32_t> FeaturesOf(const Case& test_case, const Outcome& outcome);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_FEATURES_H_
