tensorsift_library(tensorsift_fuzzing SANITIZED JOINED
  SOURCES features.cc feedback.cc repeated_failures.cc self_check.cc session.cc shared_counts.cc steering.cc
  DEPS tensorsift_case_report tensorsift_generate tensorsift_protocol)

tensorsift_program(fuzz_differential
  SOURCES fuzz_differential.cc hooks.cc
  DEPS tensorsift_fuzzing)
tensorsift_program(fuzz_frontend GROUP sanitized
  SOURCES fuzz_frontend.cc hooks.cc
  DEPS tensorsift_fuzzing_sanitized tensorsift_cudnn_sanitized)
tensorsift_program(fuzz_case GROUP sanitized
  SOURCES fuzz_case.cc hooks.cc
  DEPS tensorsift_fuzzing_sanitized)
# fuzz_mma only starts fuzz_differential with a flag, which saves the wheel a copy of that program.
configure_file(fuzz_mma ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fuzz_mma COPYONLY)
install(PROGRAMS fuzz_mma DESTINATION bin)
foreach(target fuzz_differential fuzz_frontend fuzz_case)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
endforeach()

