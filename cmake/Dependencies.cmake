# Finds every library, and gives each one an imported target.

find_package(Threads REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
include_directories(SYSTEM ${RAPIDJSON_INCLUDE_DIR} ${MUSTACHE_INCLUDE_DIR})

# Debian's CMake targets for Abseil name the shared libraries, which a GPU host
# does not have. The linker takes only what is used from the archives.
find_library(ABSL_BASE_ARCHIVE libabsl_base.a REQUIRED)
find_path(ABSL_INCLUDE_DIR absl/status/status.h REQUIRED)
cmake_path(GET ABSL_BASE_ARCHIVE PARENT_PATH absl_dir)
file(GLOB absl_archives ${absl_dir}/libabsl_*.a)
list(JOIN absl_archives "," absl_archives)
add_library(deps::absl INTERFACE IMPORTED)
target_include_directories(deps::absl INTERFACE ${ABSL_INCLUDE_DIR})
target_link_libraries(deps::absl INTERFACE
  "$<LINK_GROUP:RESCAN,${absl_archives}>" Threads::Threads)
# Those archives were built with the name mangling that clang had until 17.
target_compile_options(deps::absl INTERFACE -fclang-abi-compat=17)

# These are linked as archives for the same reason.
foreach(name archive lzma re2 z)
  find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
endforeach()
add_library(deps::archive INTERFACE IMPORTED)
target_link_libraries(deps::archive INTERFACE ${archive_ARCHIVE} ${lzma_ARCHIVE} ${z_ARCHIVE})
add_library(deps::re2 INTERFACE IMPORTED)
target_link_libraries(deps::re2 INTERFACE ${re2_ARCHIVE} Threads::Threads)

# scripts/setup unpacks NVIDIA's wheels here, for whatever is not installed.
set(wheels ${PROJECT_SOURCE_DIR}/.deps)

set(TENSORSIFT_FRONTEND_DIR ${wheels}/frontend CACHE PATH
    "A copy of cudnn-frontend: the folder that holds include/cudnn_frontend.h")
if(NOT EXISTS ${TENSORSIFT_FRONTEND_DIR}/include/cudnn_frontend.h)
  message(FATAL_ERROR "No include/cudnn_frontend.h in ${TENSORSIFT_FRONTEND_DIR}. "
                      "Run scripts/setup, or set TENSORSIFT_FRONTEND_DIR.")
endif()

# scripts/frontend puts other frontends here, and each gets a worker of its own.
file(GLOB other_frontends CONFIGURE_DEPENDS RELATIVE ${wheels}/frontends ${wheels}/frontends/*)
list(FILTER other_frontends EXCLUDE REGEX "[.]partial$")

# Wheels come first because they are only there when the system's copy is not.
# They have no unversioned links, and too little for FindCUDAToolkit.
set(cuda_roots ${wheels}/cuda/nvidia/cu13 $ENV{CUDA_HOME} /usr/local/cuda)
set(cudnn_roots ${wheels}/cudnn/nvidia/cudnn $ENV{CUDNN_HOME} ${cuda_roots})
find_path(CUDA_INCLUDE_DIR cuda_runtime.h
          HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_library(CUDART_LIBRARY NAMES cudart libcudart.so.13 NAMES_PER_DIR
             HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)
find_library(NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 NAMES_PER_DIR
             HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)
set(compiler_roots ${wheels}/ptxas/nvidia/cu13 ${cuda_roots})
find_program(CUDA_PTXAS ptxas HINTS ${compiler_roots} PATH_SUFFIXES bin REQUIRED)
find_file(CUDA_LIBDEVICE libdevice.10.bc HINTS ${compiler_roots} PATH_SUFFIXES nvvm/libdevice REQUIRED)
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h
          HINTS ${cudnn_roots} PATH_SUFFIXES include REQUIRED)
find_library(CUDNN_LIBRARY NAMES libcudnn.so.9
             HINTS ${cudnn_roots} PATH_SUFFIXES lib64 lib REQUIRED)

add_library(deps::cuda INTERFACE IMPORTED)
target_include_directories(deps::cuda INTERFACE ${CUDA_INCLUDE_DIR})
# The driver, the runtime and NVRTC are loaded at run time, in whichever major version the host has.
target_link_libraries(deps::cuda INTERFACE ${CMAKE_DL_LIBS})

# CUPTI is optional, and loaded at run time. Some toolkits keep its headers apart.
if(EXISTS ${CUDA_INCLUDE_DIR}/../extras/CUPTI/include)
  target_include_directories(deps::cuda INTERFACE ${CUDA_INCLUDE_DIR}/../extras/CUPTI/include)
endif()

add_library(deps::cudnn INTERFACE IMPORTED)
target_include_directories(deps::cudnn INTERFACE
  ${CUDNN_INCLUDE_DIR} ${TENSORSIFT_FRONTEND_DIR}/include)
target_link_libraries(deps::cudnn INTERFACE ${CUDNN_LIBRARY} deps::cuda)

# MLIR's own CMake package insists on every one of LLVM's tools, and only two libraries are needed.
option(TENSORSIFT_WITH_MLIR "Link MLIR, where it is installed" ON)
find_path(TENSORSIFT_MLIR_DIR include/mlir/IR/MLIRContext.h NO_DEFAULT_PATH
          PATHS /usr/lib/llvm-22 /usr/lib/llvm-19
          DOC "An installation of LLVM with MLIR, built with shared libMLIR and libLLVM")
if(TENSORSIFT_WITH_MLIR AND TENSORSIFT_MLIR_DIR)
  add_library(deps::mlir INTERFACE IMPORTED)
  target_include_directories(deps::mlir INTERFACE ${TENSORSIFT_MLIR_DIR}/include)
  target_link_libraries(deps::mlir INTERFACE
    ${TENSORSIFT_MLIR_DIR}/lib/libMLIR.so ${TENSORSIFT_MLIR_DIR}/lib/libLLVM.so)
else()
  message(STATUS "No MLIR: mma ops need --mlir-opt or stored kernels")
endif()

if(EXISTS ${wheels}/ptxas/nvidia/cu13/bin/ptxas)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorsift)
  file(CREATE_LINK ${wheels}/ptxas/nvidia/cu13/bin/ptxas
       ${PROJECT_BINARY_DIR}/lib/tensorsift/ptxas SYMBOLIC)
endif()
