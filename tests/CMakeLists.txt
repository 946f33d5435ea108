find_package(GTest REQUIRED)
find_package(Python3 3.11 REQUIRED)

add_library(host_device STATIC fake/host_device.cc)
target_link_libraries(host_device PUBLIC tensorsift_checker)

add_executable(fake_worker fake/kernels.cc fake/mirror.cc fake/worker.cc ../fuzz/cudnn_worker/first_handler.cc)
target_link_libraries(fake_worker PRIVATE host_device)

add_executable(planting_worker fake/planting_worker.cc)
target_link_libraries(planting_worker PRIVATE tensorsift_checker tensorsift_cudnn)

# These stand in for NVIDIA's libraries inside a program that the recorder watches.
function(add_stand_in folder name version source)
  add_library(stand_in_${folder} SHARED ${source})
  target_include_directories(stand_in_${folder} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(stand_in_${folder} SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
  set_target_properties(stand_in_${folder} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/${folder})
endfunction()
add_stand_in(driver cuda 1 fake/stand_in_driver.cc)
add_stand_in(cudnn cudnn 9 fake/stand_in_cudnn.cc)
add_stand_in(newer_cudnn cudnn 9 fake/stand_in_cudnn.cc)
target_compile_definitions(stand_in_newer_cudnn PRIVATE STAND_IN_IS_NEWER)

# The GPU's reference against Eigen, on the host and on a GPU if there is one, and both against
# simulated kernels.
add_executable(reference_tests
  fake/flash_attention.cc unit/device_reference_test.cc unit/long_attention_test.cc unit/propagation_test.cc)
target_link_libraries(reference_tests PRIVATE host_device tensorsift_device GTest::gmock GTest::gtest_main)

# The library for applications, with a fake frontend in place of NVIDIA's.
add_executable(library_tests unit/guarded_graph_test.cc ../engine/guarded_graph.cc)
target_link_libraries(library_tests PRIVATE
  tensorsift_cudnn_support tensorsift_rules GTest::gmock GTest::gtest_main)

add_executable(write_large_reproducer commands/write_large_reproducer.cc)
target_link_libraries(write_large_reproducer PRIVATE tensorsift_reproducer)

# Names the features of real cases that the generators never draw.
add_executable(generator_gaps reach/case_features.cc reach/generator_gaps.cc)
target_link_libraries(generator_gaps PRIVATE tensorsift_generate tensorsift_judge tensorsift_system CLI11::CLI11)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.cc)
list(FILTER unit_tests EXCLUDE REGEX "/(device_reference|guarded_graph|long_attention|propagation)_test[.]cc$")
add_executable(unit_tests ${unit_tests})
target_link_libraries(unit_tests PRIVATE
  host_device tensorsift_campaign tensorsift_check tensorsift_cudnn_support tensorsift_device tensorsift_errata tensorsift_fuzzing
  tensorsift_import tensorsift_merge tensorsift_releases tensorsift_replay Eigen3::Eigen GTest::gmock GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
# Each file has a namespace of its own, so that its helpers do not meet those of another.
tensorsift_join(unit_tests)
add_dependencies(unit_tests fake_worker tensorsift_recorder)
include(GoogleTest)
foreach(program unit_tests reference_tests library_tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endforeach()

# Registers each test method of a Python file as the test FILE.CLASS.METHOD, so that CTest can
# run them side by side and report each one's result. A class with a setUpClass is one test,
# FILE.CLASS, because its methods share that set-up.
function(add_python_tests file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} declarations REGEX "^class |^    def (test_|setUpClass)")
  foreach(declaration ${declarations})
    if(declaration MATCHES "^class ([A-Za-z0-9]+)")
      set(class ${CMAKE_MATCH_1})
    elseif(declaration MATCHES "def setUpClass")
      list(APPEND tests ${class})
    elseif(NOT class IN_LIST tests AND declaration MATCHES "def (test_[A-Za-z0-9_]+)")
      list(APPEND tests ${class}.${CMAKE_MATCH_1})
    endif()
  endforeach()
  cmake_path(GET file STEM module)
  if(NOT tests)
    message(FATAL_ERROR "${file} has no test.")
  endif()
  foreach(test ${tests})
    add_test(NAME ${module}.${test} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/commands
             COMMAND ${Python3_EXECUTABLE} -B -m unittest --verbose ${module}.${test})
    set_tests_properties(${module}.${test} PROPERTIES
      ENVIRONMENT TENSORSIFT_BUILD=${PROJECT_BINARY_DIR}
      SKIP_REGULAR_EXPRESSION "\nOK [(]skipped=")
  endforeach()
endfunction()

# These drive the programs as a user would.
file(GLOB command_tests CONFIGURE_DEPENDS commands/test_*.py)
foreach(file ${command_tests})
  add_python_tests(${file})
endforeach()
