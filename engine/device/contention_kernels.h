// The kernels that run beside a plan, to disturb it. They need Hopper or a
// later GPU. Reproducers hold this text and give it to NVRTC, so it uses no
// header.

#ifndef TENSORSIFT_ENGINE_DEVICE_CONTENTION_KERNELS_H_
#define TENSORSIFT_ENGINE_DEVICE_CONTENTION_KERNELS_H_

namespace tensorsift::device {

// NOLINTBEGIN(google-runtime-int,*-avoid-c-arrays)

// The copies that WriteLate makes.
struct LateCopies {
  static constexpr int kMost = 64;
  const char* from[kMost];
  char* to[kMost];
  long long bytes[kMost];
  int count;
};

#ifdef __CUDA_ARCH__

__attribute__((device)) inline long long Nanoseconds() {
  long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" __attribute__((global)) void Wait(long long nanoseconds) {
  for (const long long end = Nanoseconds() + nanoseconds;
       Nanoseconds() < end;) {
  }
}

// Lets the next kernel of its stream start at once, as a producer may. That
// kernel must still wait for this one before it reads what this one writes.
// It is launched with 64 blocks of 256 threads.
extern "C" __attribute__((global)) void WriteLate(LateCopies copies) {
  asm volatile("griddepcontrol.launch_dependents;");
  int block = 0;
  int thread = 0;
  asm("mov.u32 %0, %%ctaid.x;" : "=r"(block));
  asm("mov.u32 %0, %%tid.x;" : "=r"(thread));
  for (const long long end = Nanoseconds() + 500000; Nanoseconds() < end;) {
  }
  for (int copy = 0; copy < copies.count; ++copy) {
    for (long long i = block * 256 + thread; i < copies.bytes[copy];
         i += 64 * 256)
      copies.to[copy][i] = copies.from[copy][i];
  }
}

#endif

// NOLINTEND(google-runtime-int,*-avoid-c-arrays)

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_CONTENTION_KERNELS_H_
