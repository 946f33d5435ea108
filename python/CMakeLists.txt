# What scikit-build-core builds. The programs come from the checkout's own build, which it reuses.
cmake_minimum_required(VERSION 3.25)
project(tensorsift_wheel NONE)

set(stage ${PROJECT_BINARY_DIR}/stage)
add_custom_target(stage ALL USES_TERMINAL VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${stage}
  COMMAND ${PROJECT_SOURCE_DIR}/../scripts/stage ${stage})
install(DIRECTORY ${stage}/ DESTINATION tensorsift/installation USE_SOURCE_PERMISSIONS
        PATTERN doc EXCLUDE)
# The package says where cuDNN is. The folders of the machine that built it must not.
install(CODE [[
  file(GLOB programs ${CMAKE_INSTALL_PREFIX}/tensorsift/installation/bin/*)
  list(FILTER programs EXCLUDE REGEX "slurm$")
  foreach(program ${programs})
    file(RPATH_REMOVE FILE ${program})
  endforeach()
]])
