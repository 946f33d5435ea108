#ifndef TENSORSIFT_FUZZ_WORKER_SELF_TEST_H_
#define TENSORSIFT_FUZZ_WORKER_SELF_TEST_H_

// Kernels of our own with one bug each, to prove that the detectors work on
// this machine. `doctor` runs them.

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"
#include "fuzz/worker/server.h"

namespace tensorsift {

// What goes wrong while an f32 vector is copied.
enum class Defect : uint8_t {
  kNone,
  kReadPastEnd,
  kWritePastEnd,
  kReadBeforeStart,
  kWriteToInput,
  kWrongElement,
  kUnwrittenElement,
  kWrongStream,
  kCrash,
  kHang,
};
template <>
inline constexpr auto kEnumNames<Defect> = std::to_array<absl::string_view>(
    {"none", "read_past_end", "write_past_end", "read_before_start",
     "write_to_input", "wrong_element", "unwritten_element", "wrong_stream",
     "crash", "hang"});

// The element that is wrong or unwritten, of so many. A wrong one gets the
// value of the first.
inline int64_t SelfTestElement(int64_t count) { return count * 5 / 8; }

// Takes graphs whose first tensor is copied to their second. The last two
// defects need no GPU.
EngineOr OpenSelfTestEngine(Defect defect);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_SELF_TEST_H_
