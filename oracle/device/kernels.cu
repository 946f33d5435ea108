// Defines a GPU entry point for each kernel of the reference. clang compiles
// this file as plain C++ for nvptx, so the oracle's formulas need no CUDA
// annotations.

#include "engine/graph/data_type.cc"
#include "oracle/bound.cc"
#include "oracle/device/kernels.h"
#include "oracle/draws.cc"
#include "oracle/pointwise_formulas.cc"
#include "oracle/unary.cc"

// These macros define the C library's math functions as calls to CUDA's
// libdevice.
#define TS_MATH(name, parameters, arguments) \
  extern "C" double __nv_##name parameters;  \
  extern "C" double name parameters noexcept { return __nv_##name arguments; }
#define TS_UNARY(name) TS_MATH(name, (double x), (x))
#define TS_BINARY(name) TS_MATH(name, (double x, double y), (x, y))
// clang-format off
TS_UNARY(cos) TS_UNARY(erf) TS_UNARY(erfc) TS_UNARY(exp) TS_UNARY(expm1)
TS_UNARY(log) TS_UNARY(log1p) TS_UNARY(log2) TS_UNARY(sin) TS_UNARY(tan)
TS_UNARY(tanh) TS_BINARY(fmod) TS_BINARY(nextafter) TS_BINARY(pow)
TS_MATH(ldexp, (double x, int exponent), (x, exponent))

namespace tensorsift::reference {
  // clang-format on
  namespace {

  int ThreadInBlock() { return __nvvm_read_ptx_sreg_tid_x(); }
  int64_t BlockInGrid() { return __nvvm_read_ptx_sreg_ctaid_x(); }
  int64_t Blocks() { return __nvvm_read_ptx_sreg_nctaid_x(); }

  template <typename T>
  [[gnu::always_inline]] inline T& InSharedMemory() {
    [[clang::loader_uninitialized]] alignas(16) static uint64_t
        __attribute__((address_space(3))) words[(sizeof(T) + 7) / 8];
    return *reinterpret_cast<T*>((uint64_t*)words);
  }

  // Copies a kernel's argument to shared memory, once for the block. If its
  // address were taken in place, every thread would make a copy of its own.
  template <typename Call>
  [[gnu::always_inline]] inline const Call& SharedCopy(const Call& call) {
    static_assert(sizeof(Call) % 8 == 0 && sizeof(Call) <= 4096);
    Call& copy = InSharedMemory<Call>();
#pragma nounroll
    for (int i = ThreadInBlock(); i < static_cast<int>(sizeof(Call) / 8);
         i += kBlockThreads)
      reinterpret_cast<uint64_t*>(&copy)[i] =
          reinterpret_cast<const uint64_t*>(&call)[i];
    __syncthreads();
    return copy;
  }

  // A thread block as ProductKernel sees it: Each runs a step on every thread,
  // and then waits for all of them. `state` is the thread's own.
  template <typename State>
  struct GpuBlock {
    template <typename Step>
    [[gnu::always_inline]] void Each(Step step) {
      [[clang::always_inline]] step(ThreadInBlock(), state);
      __syncthreads();
    }

    State state;
  };

  }  // namespace

#define TS_ENTRY(Kernel)                               \
  extern "C" [[clang::nvptx_kernel]] void Run##Kernel( \
      const KernelCall<Kernel> argument)

#define TS_ITEM_ENTRY(Kernel)                             \
  TS_ENTRY(Kernel) {                                      \
    const auto& call = SharedCopy(argument);              \
    [[clang::always_inline]] call.kernel(                 \
        {BlockInGrid() * kBlockThreads + ThreadInBlock(), \
         Blocks() * kBlockThreads, call.count});          \
  }
  TS_ITEM_KERNELS(TS_ITEM_ENTRY)

#define TS_TILE_ENTRY(Kernel)                                       \
  TS_ENTRY(Kernel) {                                                \
    const auto& call = SharedCopy(argument);                        \
    GpuBlock<Kernel::Thread> block;                                 \
    for (int64_t tile : Items{BlockInGrid(), Blocks(), call.count}) \
        [[clang::always_inline]]                                    \
      call.kernel(block, InSharedMemory<Kernel::Shared>(), tile);   \
  }
  TS_TILE_KERNELS(TS_TILE_ENTRY)

}  // namespace tensorsift::reference
