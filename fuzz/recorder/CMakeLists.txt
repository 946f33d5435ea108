set(ptx ${CMAKE_CURRENT_BINARY_DIR}/scan_kernel.ptx)
tensorsift_plain_ptx(${ptx} 70 scan_kernel.cu scan.h)
tensorsift_texts(tensorsift_scan_kernel tensorsift::recorder ScanKernelPtx:${ptx})
set_target_properties(tensorsift_scan_kernel PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The recorder is preloaded into the user's program. It holds the little that it needs of the
# C++ runtime and exports none of it, so that the program still loads the runtime that it expects.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tensorsift_recorder MODULE ${sources})
target_include_directories(tensorsift_recorder PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tensorsift_recorder SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
target_compile_options(tensorsift_recorder PRIVATE
  -Os -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -Wno-deprecated-declarations
  -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections)
target_link_libraries(tensorsift_recorder PRIVATE tensorsift_scan_kernel)
target_link_options(tensorsift_recorder PRIVATE
  -fuse-ld=lld -static-libstdc++ -static-libgcc -Wl,--as-needed,--gc-sections,--strip-all,-Bsymbolic
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tensorsift_recorder PROPERTIES
  OUTPUT_NAME recorder LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorsift)
install(TARGETS tensorsift_recorder DESTINATION lib/tensorsift)
