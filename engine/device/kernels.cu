// The harness's own small kernels, which poison and inspect memory and delay
// streams. clang compiles them to PTX without the CUDA headers, so no nvcc is
// needed.

#include "engine/device/region.h"

#define TS_KERNEL extern "C" __attribute__((global))

namespace {

__attribute__((device)) uint64_t FirstWord() {
  return static_cast<uint64_t>(__nvvm_read_ptx_sreg_ctaid_x()) *
             __nvvm_read_ptx_sreg_ntid_x() +
         __nvvm_read_ptx_sreg_tid_x();
}

__attribute__((device)) uint64_t WordStep() {
  return static_cast<uint64_t>(__nvvm_read_ptx_sreg_nctaid_x()) *
         __nvvm_read_ptx_sreg_ntid_x();
}

__attribute__((device)) int64_t Nanoseconds() {
  int64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__attribute__((device)) volatile uint32_t last_resumed_ticket = 0;

}  // namespace

// In FillRegions and InspectRegions, a block's y index chooses the region.

TS_KERNEL void FillRegions(const tensorsift::device::Region* regions) {
  const tensorsift::device::Region region =
      regions[__nvvm_read_ptx_sreg_ctaid_y()];
  for (uint64_t i = FirstWord(); i < region.word_count; i += WordStep()) {
    region.words[i] = tensorsift::device::InitialWord(region, i);
  }
}

TS_KERNEL void InspectRegions(const tensorsift::device::Region* regions) {
  const tensorsift::device::Region region =
      regions[__nvvm_read_ptx_sreg_ctaid_y()];
  for (uint64_t i = FirstWord(); i < region.word_count; i += WordStep()) {
    tensorsift::device::InspectWord(region, i);
  }
}

TS_KERNEL void Idle(int64_t nanoseconds) {
  const int64_t end = Nanoseconds() + nanoseconds;
  while (Nanoseconds() < end) {
  }
}

// Stalls its stream until ResumeStream runs with the same ticket. The stall
// ends after 10 ms in any case, as a correct plan may wait for the whole GPU.
TS_KERNEL void StallStream(uint32_t ticket) {
  const int64_t end = Nanoseconds() + 10'000'000;
  while (last_resumed_ticket != ticket && Nanoseconds() < end) {
  }
}

TS_KERNEL void ResumeStream(uint32_t ticket) { last_resumed_ticket = ticket; }

// Copies one word. The self-test gives it bad addresses to imitate a bug.
TS_KERNEL void CopyElement(const uint32_t* from, uint32_t* to) { *to = *from; }
