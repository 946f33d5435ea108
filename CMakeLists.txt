cmake_minimum_required(VERSION 3.25)
project(tensorsift VERSION 0.2.0 LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "libFuzzer needs clang: configure with `cmake --preset default`.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# The build folder has the layout of an installation, so the programs find
# each other and their data the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/Dependencies.cmake)
# CMake leaves out the folders of libraries that are loaded at run time, and those inside the
# checkout, where NVIDIA's wheels are.
foreach(library ${CUDNN_LIBRARY} ${CUDART_LIBRARY} ${NVRTC_LIBRARY})
  cmake_path(GET library PARENT_PATH folder)
  list(APPEND CMAKE_INSTALL_RPATH ${folder})
endforeach()
set(CMAKE_BUILD_RPATH ${CMAKE_INSTALL_RPATH})
include(cmake/Targets.cmake)

add_subdirectory(engine)
add_subdirectory(oracle)
add_subdirectory(fuzz)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tensorsift)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/corpus
     ${PROJECT_BINARY_DIR}/share/tensorsift/corpus SYMBOLIC)
install(DIRECTORY corpus DESTINATION share/tensorsift)
install(PROGRAMS scripts/slurm DESTINATION bin RENAME tensorsift-slurm)
install(DIRECTORY docs DESTINATION share/doc/tensorsift)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/tensorsift)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
  find_package(benchmark QUIET)
  if(benchmark_FOUND)
    add_subdirectory(benchmarks)
  endif()
endif()
