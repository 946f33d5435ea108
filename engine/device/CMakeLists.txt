# Placing, poisoning and inspecting buffers needs no CUDA, so the tests can link it with a fake device.
tensorsift_library(tensorsift_runner SANITIZED
  SOURCES guarded_buffer.cc round_memory.cc runner.cc
  DEPS tensorsift_graph)

set(ptx ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
tensorsift_plain_ptx(${ptx} 70 kernels.cu region.h)
set(contention_ptx ${CMAKE_CURRENT_BINARY_DIR}/contention_kernels.ptx)
tensorsift_plain_ptx(${contention_ptx} 90 contention_kernels.cu contention_kernels.h)
tensorsift_texts(tensorsift_embedded tensorsift::device
  KernelsPtx:${ptx} ContentionPtx:${contention_ptx} H200Profile:h200.json)

tensorsift_library(tensorsift_device SANITIZED JOINED
  SOURCES contention.cc driver.cc gpu.cc kernel_names.cc kernel_time.cc
  DEPS tensorsift_runner
  EXTERNAL tensorsift_embedded deps::cuda)

# This library replaces libcuda.so.1 on a host that has no driver: see EnsureDriverIsLoadable.
# NVIDIA's wheels lack the toolkit's stub, so this one is made from cuda.h.
file(READ ${CUDA_INCLUDE_DIR}/cuda.h cuda_header)
string(REGEX MATCHALL "[ (\n]cu[A-Z][A-Za-z0-9_]*" driver_functions "${cuda_header}")
list(TRANSFORM driver_functions REPLACE "[ (\n]" "")
list(REMOVE_DUPLICATES driver_functions)
# 34 is CUDA_ERROR_STUB_LIBRARY.
list(TRANSFORM driver_functions REPLACE ".+" "extern \"C\" int \\0() { return 34@end@ }")
list(JOIN driver_functions "\n" definitions)
string(REPLACE "@end@" ";" definitions "${definitions}")
file(CONFIGURE OUTPUT no_driver.cc CONTENT "@definitions@\n" @ONLY)
add_library(tensorsift_no_driver SHARED ${CMAKE_CURRENT_BINARY_DIR}/no_driver.cc)
set_target_properties(tensorsift_no_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 EXPORT_COMPILE_COMMANDS OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorsift/no-driver)
install(TARGETS tensorsift_no_driver DESTINATION lib/tensorsift/no-driver)
add_dependencies(tensorsift_device tensorsift_no_driver)
