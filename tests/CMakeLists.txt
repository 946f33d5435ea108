find_package(GTest REQUIRED)
find_package(Python3 3.11 REQUIRED)

add_library(host_device STATIC fake/host_device.cc)
target_link_libraries(host_device PUBLIC tensorsift_checker)

add_executable(fake_worker fake/kernels.cc fake/mirror.cc fake/worker.cc ../fuzz/worker/first_handler.cc)
target_link_libraries(fake_worker PRIVATE host_device)

add_executable(planting_worker fake/planting_worker.cc)
target_link_libraries(planting_worker PRIVATE tensorsift_checker tensorsift_cudnn)

# The GPU's reference against Eigen, on the host and on a GPU if there is one.
add_executable(reference_tests unit/device_reference_test.cc)
target_link_libraries(reference_tests PRIVATE host_device tensorsift_device GTest::gmock GTest::gtest_main)

add_executable(write_large_reproducer commands/write_large_reproducer.cc)
target_link_libraries(write_large_reproducer PRIVATE tensorsift_reproducer)

add_executable(unit_tests
  unit/bisection_test.cc unit/causes_test.cc unit/case_test.cc unit/device_trial_test.cc unit/gate_property_test.cc
  unit/families_test.cc unit/feedback_test.cc unit/gate_test.cc
  unit/generate_test.cc unit/mma_test.cc unit/oracle_test.cc unit/pipeline_test.cc unit/rules_test.cc
  unit/sample_test.cc unit/scale_test.cc unit/triage_test.cc unit/winograd_test.cc
  unit/large_focus_test.cc unit/repeated_failures_test.cc unit/work_estimate_test.cc
  unit/attribution_test.cc unit/neighbours_test.cc unit/roots_test.cc)
target_link_libraries(unit_tests PRIVATE
  host_device tensorsift_campaign tensorsift_device tensorsift_fuzzing tensorsift_releases Eigen3::Eigen GTest::gmock GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
add_dependencies(unit_tests fake_worker)
include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
gtest_discover_tests(reference_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

# These drive the programs as a user would.
file(GLOB command_tests CONFIGURE_DEPENDS commands/test_*.py)
foreach(test ${command_tests})
  cmake_path(GET test STEM name)
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B ${test} --verbose)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT TENSORSIFT_BUILD=${PROJECT_BINARY_DIR})
endforeach()
# Both run the build, which must not be done twice at once.
set_tests_properties(test_outside test_wheel PROPERTIES RESOURCE_LOCK build)
set_tests_properties(test_gpu test_gpu_large PROPERTIES SKIP_REGULAR_EXPRESSION "skipped 'there is no GPU")
set_tests_properties(test_mlir PROPERTIES SKIP_REGULAR_EXPRESSION "skipped 'there is no MLIR")
set_tests_properties(test_slurm PROPERTIES SKIP_REGULAR_EXPRESSION "skipped 'there is no Slurm")
