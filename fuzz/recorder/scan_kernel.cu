// The kernel with which the recorder looks for NaN and infinity in a tensor. It
// is compiled to PTX without CUDA's headers.

#include "fuzz/recorder/scan.h"

using tensorsift::recorder::Walk;

// Sets `found` to 1 if an element is not finite.
extern "C" __attribute__((global)) void ScanForNonFinite(const char* data,
                                                         Walk walk,
                                                         uint32_t* found) {
  const int64_t block = __nvvm_read_ptx_sreg_ntid_x();
  const int64_t threads = block * __nvvm_read_ptx_sreg_nctaid_x();
  for (int64_t i = block * __nvvm_read_ptx_sreg_ctaid_x() +
                   __nvvm_read_ptx_sreg_tid_x();
       i < walk.elements; i += threads) {
    if (walk.IsNonFinite(BitsOf(data, walk, i))) *found = 1;
  }
}
