// Tunes glibc's allocator for processes that run the oracle.

#ifndef TENSORSIFT_FUZZ_SYSTEM_HEAP_H_
#define TENSORSIFT_FUZZ_SYSTEM_HEAP_H_

#include <malloc.h>

namespace tensorsift::sys {

// Makes malloc keep freed memory for reuse. Call this before starting threads.
// By default glibc returns each case's arrays to the kernel, and faulting them
// in again took 40% of the oracle's time.
inline void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_HEAP_H_
