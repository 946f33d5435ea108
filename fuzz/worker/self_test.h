// An executor with one deliberate bug in place of cuDNN. `tensorsift doctor`
// runs it to prove that each kind of bug is detected on this machine.

#ifndef TENSORSIFT_FUZZ_WORKER_SELF_TEST_H_
#define TENSORSIFT_FUZZ_WORKER_SELF_TEST_H_

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"
#include "fuzz/worker/server.h"

namespace tensorsift::worker {

// The bug that the self-test has, while it copies a vector of f32.
enum class Defect : uint8_t {
  kNone,
  kReadPastEnd,
  kWritePastEnd,
  kReadBeforeStart,
  kWriteToInput,
  kWrongElement,
  kUnwrittenElement,
  kWrongStream,
  // Each of these four shows only under one kind of contention.
  kSharesDeviceMemory,
  kSharesHostMemory,
  kReadsEarly,
  kNeedsAllSms,
  kCrash,
  kHang,
};
constexpr auto EnumNames(Defect /*unused*/) {
  return std::to_array<absl::string_view>(
      {"none", "read_past_end", "write_past_end", "read_before_start",
       "write_to_input", "wrong_element", "unwritten_element", "wrong_stream",
       "shares_device_memory", "shares_host_memory", "reads_early",
       "needs_all_sms", "crash", "hang"});
}

// Returns the index of the element that a defect gets wrong or leaves
// unwritten, in a vector of `count`. kWrongElement gives it the value of
// element 0.
inline int64_t SelfTestElement(int64_t count) { return count * 5 / 8; }

// Opens an executor with this defect. It takes graphs whose first tensor is to
// be copied to their second. kCrash and kHang strike in planning and need no
// GPU.
ExecutorOr OpenSelfTestExecutor(Defect defect);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_SELF_TEST_H_
