#ifndef TENSORSIFT_ENGINE_RULES_VERDICT_H_
#define TENSORSIFT_ENGINE_RULES_VERDICT_H_

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"

namespace tensorsift {

// From the worst to the mildest. docs/findings.md says what each one means.
enum class Verdict : uint8_t {
  kHarnessError,
  kCrash,
  kHang,
  kDeviceFault,
  kOutOfBounds,
  kMismatch,
  kNondeterministic,
  kAcceptedInvalid,
  kExecuteError,
  kCompileError,
  kInconclusive,
  kPass,
  kPlanned,
  kUnsupported,
  kRefused,
};
template <>
inline constexpr auto kEnumNames<Verdict> = std::to_array<absl::string_view>(
    {"harness_error", "crash", "hang", "device_fault", "out_of_bounds",
     "mismatch", "nondeterministic", "accepted_invalid", "execute_error",
     "compile_error", "inconclusive", "pass", "planned", "unsupported",
     "refused"});

inline bool IsFinding(Verdict verdict) {
  return verdict >= Verdict::kCrash && verdict <= Verdict::kCompileError;
}

// One wrong address shows as any of these, by what happens to lie there.
inline bool IsWrongKernel(Verdict verdict) {
  return verdict >= Verdict::kDeviceFault && verdict <= Verdict::kMismatch;
}

// A failed launch does too, as it leaves an error that nothing can clear.
constexpr bool EndsWorker(Verdict verdict) {
  return verdict <= Verdict::kDeviceFault || verdict == Verdict::kExecuteError;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_VERDICT_H_
