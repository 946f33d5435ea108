# The kernels are plain C++ for nvptx, with the host's headers and CUDA's libdevice.
set(ptx ${CMAKE_CURRENT_BINARY_DIR}/reference.ptx)
set(cubin ${CMAKE_CURRENT_BINARY_DIR}/reference.cubin)
set(includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} ${ABSL_INCLUDE_DIR})
list(TRANSFORM includes PREPEND -isystem)
# LLVM has no instructions for these, so they must stay calls.
set(calls cos erf erfc exp expm1 fmod ldexp log log1p log2 nextafter pow sin tan tanh)
list(TRANSFORM calls PREPEND -fno-builtin-)
add_custom_command(OUTPUT ${ptx}
  COMMAND ${CMAKE_CXX_COMPILER} -x c++ --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx70
          --cuda-path=/nonexistent -std=c++20 -O2 -DNDEBUG -Wall -Werror -fno-exceptions -fno-math-errno
          -fno-verbose-asm -fno-strict-aliasing -ffp-contract=off ${calls} -nostdinc ${includes} -I${PROJECT_SOURCE_DIR}
          -D_GNU_SOURCE -D__x86_64__ "-D__builtin_ia32_pause()="
          -Xclang -mlink-builtin-bitcode -Xclang ${CUDA_LIBDEVICE}
          -MD -MF ${ptx}.d -S ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${ptx}
  DEPENDS kernels.cu DEPFILE ${ptx}.d VERBATIM)
# The driver would take seconds to compile the PTX, in every worker.
add_custom_command(OUTPUT ${cubin}
  COMMAND ${CUDA_PTXAS} -arch=sm_90 ${ptx} -o ${cubin}
  DEPENDS ${ptx} VERBATIM)
tensorsift_texts(tensorsift_reference_kernels tensorsift::reference ReferencePtx:${ptx} ReferenceMachineCode:${cubin})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
tensorsift_move_last(sources reference.cc)
tensorsift_library(tensorsift_device_oracle JOINED
  SOURCES ${sources}
  DEPS tensorsift_oracle
  EXTERNAL tensorsift_reference_kernels)
