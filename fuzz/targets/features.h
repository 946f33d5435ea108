// Turns the outcome of a case into coverage features for libFuzzer.

#ifndef TENSORSIFT_FUZZ_TARGETS_FEATURES_H_
#define TENSORSIFT_FUZZ_TARGETS_FEATURES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/case.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift::targets {

inline constexpr size_t kFeatureCount = 1 << 17;

// Returns the coverage features of a judged case, each a number below
// kFeatureCount. cuDNN's source is closed, so coverage is what can be seen from
// outside: engines, knobs, kernels, reasons for refusal and verdicts, combined
// with the graph's ops, types and traits.
std::vector<uint32_t> FeaturesOf(const Case& test_case,
                                 const judge::Outcome& outcome);

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_FEATURES_H_
