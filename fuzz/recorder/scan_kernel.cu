// The kernel with which the recorder looks for NaN and infinity in a tensor. It
// is compiled to PTX without CUDA's headers.

#include "fuzz/recorder/protocol.h"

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
    int64_t offset = 0;
    int64_t rest = i;
    int axis = 0;
    for (; axis + 1 < Walk::kMostAxes && walk.sizes[axis + 1] != 0; ++axis) {
      offset += rest % walk.sizes[axis] * walk.strides[axis];
      rest /= walk.sizes[axis];
    }
    offset += rest * walk.strides[axis];
    const char* at = data + offset * walk.element_bytes;
    const uint64_t bits =
        walk.element_bytes == 2   ? *reinterpret_cast<const uint16_t*>(at)
        : walk.element_bytes == 4 ? *reinterpret_cast<const uint32_t*>(at)
        : walk.element_bytes == 8 ? *reinterpret_cast<const uint64_t*>(at)
                                  : *reinterpret_cast<const uint8_t*>(at);
    if ((bits & walk.non_finite_bits) == walk.non_finite_bits &&
        bits != walk.harmless_bits)
      *found = 1;
  }
}
