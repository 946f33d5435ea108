#ifndef TENSORSIFT_FUZZ_SYSTEM_ALLOWANCE_H_
#define TENSORSIFT_FUZZ_SYSTEM_ALLOWANCE_H_

// How much of the machine this process may really use.

#include <cstdint>
#include <map>
#include <string>

#include "fuzz/system/files.h"

namespace tensorsift {

struct Allowance {
  int cores = 1;
  int64_t memory_bytes = 0;

  // One a core, as far as memory goes round.
  int Jobs() const;
};

// Narrows `machine` to the limits of the control groups in the file system at
// `root`, and to a Slurm task's allocation, which Slurm does not always
// enforce.
Allowance Narrow(Allowance machine, const Path& root,
                 const std::map<std::string, std::string>& variables);

Allowance OwnAllowance();

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_ALLOWANCE_H_
