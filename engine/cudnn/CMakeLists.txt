tensorsift_library(tensorsift_calls TRACED
  SOURCES calls.cc
  DEPS tensorsift_graph)

tensorsift_library(tensorsift_cudnn_support SANITIZED JOINED
  SOURCES convolution_plan.cc cuda_runtime.cc legacy_functions.cc legacy_plans.cc libraries.cc
          refusal.cc transform.cc
  DEPS tensorsift_calls
  EXTERNAL deps::cudnn tensorsift_embedded)

# Each family's binding becomes a file, which changes only when the binding does.
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/engine/ops ../ops/*.cc)
foreach(file ${families})
  file(STRINGS ../ops/${file} description REGEX "DescribeFamily<Family::")
  if(NOT description)
    list(REMOVE_ITEM families ${file})
  endif()
endforeach()
list(TRANSFORM families REPLACE "[.]cc$" "")
list(APPEND families tensor)
list(TRANSFORM families REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/\\0.cc" OUTPUT_VARIABLE dispatch)
add_executable(write_dispatch write_dispatch.cc)
target_link_libraries(write_dispatch PRIVATE tensorsift_calls)
set_target_properties(write_dispatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT dispatch.stamp BYPRODUCTS ${dispatch}
  COMMAND write_dispatch ${CMAKE_CURRENT_BINARY_DIR} ${families}
  COMMAND ${CMAKE_COMMAND} -E touch dispatch.stamp
  DEPENDS write_dispatch VERBATIM)
add_custom_target(dispatch DEPENDS dispatch.stamp)

# These are all users of cudnn_frontend.h. They are compiled as one unit, because parsing and
# compiling the frontend's own code is most of the work for each. The generated files come first,
# because they specialize a template that lowering.cc uses.
set(frontend_users ${dispatch} executable.cc life_cycle.cc lowering.cc planned_graph.cc silenced_logs.cc)
function(use_frontend target)
  add_dependencies(${target} dispatch)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # A crash is named after its function, which inlining would hide.
  target_compile_options(${target} PRIVATE -O1 -fno-inline)
endfunction()

tensorsift_library(tensorsift_frontend TRACED
  SOURCES ${frontend_users}
  DEPS tensorsift_cudnn_support)
use_frontend(tensorsift_frontend)
use_frontend(tensorsift_frontend_sanitized)

foreach(name ${other_frontends})
  set(target tensorsift_frontend-${name})
  tensorsift_library(${target} SOURCES ${frontend_users} cudnn_executor.cc
    DEPS tensorsift_cudnn_support tensorsift_device)
  use_frontend(${target})
  target_include_directories(${target} SYSTEM BEFORE PRIVATE ${wheels}/frontends/${name}/include)
  # With the headers of 9.22 or later, these refuse every tensor on an older library.
  if(name MATCHES "^1[.]" AND name VERSION_LESS 1.24)
    target_compile_definitions(${target} PRIVATE TENSORSIFT_HEADERS_VERSION=91900)
  endif()
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endforeach()

tensorsift_library(tensorsift_cudnn SANITIZED
  SOURCES cudnn_executor.cc
  DEPS tensorsift_frontend tensorsift_device)
