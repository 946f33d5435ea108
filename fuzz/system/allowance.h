// Finds out how many cores and how much memory this process may use, which a
// container or Slurm may limit to less than the machine has.

#ifndef TENSORSIFT_FUZZ_SYSTEM_ALLOWANCE_H_
#define TENSORSIFT_FUZZ_SYSTEM_ALLOWANCE_H_

#include <cstdint>
#include <string>

#include <absl/functional/function_ref.h>

#include "fuzz/system/files.h"

namespace tensorsift::sys {

// The cores and the memory that a process may use.
struct Allowance {
  int cores = 1;
  int64_t memory_bytes = 0;

  // Returns how many jobs to run at once: one for each core, or fewer if the
  // memory would not suffice, and at least one.
  int Jobs() const;
};

// Returns `machine` reduced to the limits of this process's control groups and
// of its Slurm allocation, which Slurm does not always enforce. The control
// groups are read from the file system at `root`, and the allocation from the
// environment variables that `get_variable` returns.
Allowance WithinLimits(
    Allowance machine, const Path& root,
    absl::FunctionRef<std::string(const char*)> get_variable);

// Returns what this process may use of the machine that it runs on.
Allowance AllowanceOfThisProcess();

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_ALLOWANCE_H_
