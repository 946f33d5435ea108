// Compiles the kernels that disturb a plan, and two with planted bugs that only
// such a disturbance shows.

#include "engine/device/contention_kernels.h"

// Copies a word without waiting for the kernel before it.
extern "C" __attribute__((global)) void CopyEarly(const volatile unsigned* from,
                                                  unsigned* to) {
  *to = *from;
}

// Assumes that all its blocks run at the same time, and spoils `to` if they do
// not. `arrived` must start at 0.
extern "C" __attribute__((global)) void MeetOrSpoil(int* arrived,
                                                    unsigned* to) {
  using tensorsift::device::Nanoseconds;
  __nvvm_atom_add_gen_i(arrived, 1);
  const long long end = Nanoseconds() + 300000;
  while (*static_cast<volatile int*>(arrived) <
         __nvvm_read_ptx_sreg_nctaid_x()) {
    if (Nanoseconds() < end) continue;
    *to = 0x42000000;
    return;
  }
}
