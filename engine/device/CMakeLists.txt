# The memory checks themselves need no CUDA, so the tests can run them too.
tensorsift_library(tensorsift_runner SANITIZED
  SOURCES runner.cc
  DEPS tensorsift_graph)

set(ptx ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
add_custom_command(OUTPUT ${ptx}
  COMMAND ${CMAKE_CXX_COMPILER} -x cuda --cuda-device-only --cuda-gpu-arch=sm_70
          --cuda-feature=+ptx70 --cuda-path=/nonexistent -nocudainc -nocudalib
          -ffreestanding -std=c++20 -O2 -Wall -Werror -I${PROJECT_SOURCE_DIR}
          -S ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${ptx}
  DEPENDS kernels.cu region.h VERBATIM)
tensorsift_embed(KernelsPtx ${ptx} kernels_ptx.cc)
tensorsift_embed(H200Profile ${CMAKE_CURRENT_SOURCE_DIR}/h200.json h200_profile.cc)
add_library(tensorsift_embedded STATIC kernels_ptx.cc h200_profile.cc)
set_target_properties(tensorsift_embedded PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

tensorsift_library(tensorsift_device SANITIZED
  SOURCES driver.cc gpu.cc
  DEPS tensorsift_runner
  EXTERNAL tensorsift_embedded deps::cuda)

add_library(tensorsift_no_driver SHARED no_driver.cc)
set_target_properties(tensorsift_no_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorsift/no-driver)
install(TARGETS tensorsift_no_driver DESTINATION lib/tensorsift/no-driver)
add_dependencies(tensorsift_device tensorsift_no_driver)
