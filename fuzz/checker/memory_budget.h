// Shares one GPU's memory among the workers of all of a user's commands.

#ifndef TENSORSIFT_FUZZ_CHECKER_MEMORY_BUDGET_H_
#define TENSORSIFT_FUZZ_CHECKER_MEMORY_BUDGET_H_

#include <cstddef>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "engine/device/device.h"
#include "fuzz/system/descriptor.h"

namespace tensorsift::checker {

// One worker's share of the memory. Nothing records who holds how much: the
// driver's count of free memory decides, so other programs count too, and a
// dead worker's share needs no cleaning up. One lock file says whose turn it is
// to allocate, and another whether any worker holds memory that it will free.
class MemoryBudget {
 public:
  explicit MemoryBudget(device::Device& device) : device_(&device) {}

  // Waits for its turn and for `bytes` to be free, and then calls `allocate`.
  // The caller must hold no memory from this budget. Fails as resource
  // exhausted, and says how much is needed, when waiting would not help.
  absl::Status Reserve(double bytes,
                       absl::FunctionRef<absl::Status()> allocate);
  // Calls `allocate` if `bytes` are free, and otherwise fails at once. This is
  // for a caller that already holds memory, and so must not wait.
  absl::Status TryReserve(double bytes,
                          absl::FunctionRef<absl::Status()> allocate);
  // Fails as resource exhausted if `bytes` would not fit even on an idle GPU.
  absl::Status CheckPossible(double bytes) const;
  // Tells waiting workers that this one holds no memory. Call it after freeing.
  void Release() { held_ = sys::Descriptor(); }

 private:
  absl::StatusOr<sys::Descriptor> OpenLockFile(const char* name) const;

  device::Device* device_;
  sys::Descriptor held_;  // Has a shared lock while this worker holds memory.
};

}  // namespace tensorsift::checker

#endif  // TENSORSIFT_FUZZ_CHECKER_MEMORY_BUDGET_H_
