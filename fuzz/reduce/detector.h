// Names the tools under which a case can be run to show its failure.

#ifndef TENSORSIFT_FUZZ_REDUCE_DETECTOR_H_
#define TENSORSIFT_FUZZ_REDUCE_DETECTOR_H_

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"

namespace tensorsift::reduce {

// What is needed to see a failure: an ordinary worker, a worker under NVIDIA's
// compute-sanitizer, or the frontend built with ASan and UBSan.
enum class Detector : uint8_t { kWorker, kComputeSanitizer, kHostSanitizers };
constexpr auto EnumNames(Detector /*unused*/) {
  return std::to_array<absl::string_view>(
      {"worker", "compute-sanitizer", "host sanitizers"});
}

}  // namespace tensorsift::reduce

#endif  // TENSORSIFT_FUZZ_REDUCE_DETECTOR_H_
