// The verdicts that a plan or a case can get, and predicates that group them.

#ifndef TENSORSIFT_ENGINE_RULES_VERDICT_H_
#define TENSORSIFT_ENGINE_RULES_VERDICT_H_

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"

namespace tensorsift {

// The verdicts, from the worst to the mildest. docs/findings.md says what each
// one means.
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
constexpr auto EnumNames(Verdict /*unused*/) {
  return std::to_array<absl::string_view>(
      {"harness_error", "crash", "hang", "device_fault", "out_of_bounds",
       "mismatch", "nondeterministic", "accepted_invalid", "execute_error",
       "compile_error", "inconclusive", "pass", "planned", "unsupported",
       "refused"});
}

// Whether the verdict shows a bug in the library under test.
inline bool IsFinding(Verdict verdict) {
  return verdict >= Verdict::kCrash && verdict <= Verdict::kCompileError;
}

// Whether the verdict is a device fault, an out-of-bounds access or a mismatch.
// A kernel that computes a wrong address can give any of the three, depending
// on what lies at that address.
inline bool IsWrongKernel(Verdict verdict) {
  return verdict >= Verdict::kDeviceFault && verdict <= Verdict::kMismatch;
}

// Whether `a` comes before `b` in Verdict's order from worst to mildest.
inline bool IsWorse(Verdict a, Verdict b) { return a < b; }

// Whether the plan took down its process or its CUDA context.
constexpr bool IsFatal(Verdict verdict) {
  return verdict == Verdict::kCrash || verdict == Verdict::kHang ||
         verdict == Verdict::kDeviceFault;
}

// Whether the graph was turned away, by the library, the validator or the
// guard.
inline bool IsDeclined(Verdict verdict) {
  return verdict == Verdict::kUnsupported || verdict == Verdict::kRefused;
}

// Whether the worker must be restarted after this verdict. That includes a
// failed launch, which can leave an error in cuDNN that nothing clears.
constexpr bool EndsWorker(Verdict verdict) {
  return IsFatal(verdict) || verdict == Verdict::kHarnessError ||
         verdict == Verdict::kExecuteError;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_VERDICT_H_
