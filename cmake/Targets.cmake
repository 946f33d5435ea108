# The project's compiler options, and the functions that declare its targets.

add_library(tensorsift_options INTERFACE)
target_include_directories(tensorsift_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(tensorsift_options INTERFACE
  -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
  -fno-omit-frame-pointer -ffunction-sections -fdata-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  # Generated data must have the same bits on every machine.
  -ffp-contract=off)
# Bounds checks turn an overrun in the frontend into the same crash every time.
target_compile_definitions(tensorsift_options INTERFACE _GLIBCXX_ASSERTIONS)
target_link_options(tensorsift_options INTERFACE -fuse-ld=lld -Wl,--gc-sections)
target_link_libraries(tensorsift_options INTERFACE deps::absl)

add_library(tensorsift_sanitizers INTERFACE)
# The pattern makes a read of an uninitialized variable fail every time.
target_compile_options(tensorsift_sanitizers INTERFACE
  -O1 -fsanitize=address,undefined -fno-sanitize-recover=undefined -ftrivial-auto-var-init=pattern)
# Without a fixed address, the sanitizers' tables need megabytes of relocations.
target_link_options(tensorsift_sanitizers INTERFACE -fsanitize=address,undefined -no-pie)

# The option comes from a target, so that it follows the sanitizers' own level.
add_library(tensorsift_small_code INTERFACE)
target_compile_options(tensorsift_small_code INTERFACE -Oz)

# Compiles a target's sources as one unit, which takes a third of the time. It also declares
# TARGET_by_file, which is never built, so that editors get a compile command for each source.
function(tensorsift_join target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT target MATCHES "_sanitized$")
    get_target_property(sources ${target} SOURCES)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    add_library(${target}_by_file OBJECT EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(${target}_by_file PRIVATE ${libraries})
    # These are read late, because the caller may still add to them.
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
      set_property(TARGET ${target}_by_file PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
    endforeach()
  endif()
endfunction()

# Moves FILE to the end of the list of sources in VARIABLE. In one unit, the file with a table of
# all families must come after the files that specialize the table's template.
function(tensorsift_move_last variable file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  foreach(source ${${variable}})
    cmake_path(NORMAL_PATH source)
    if(NOT source STREQUAL file)
      list(APPEND others ${source})
    endif()
  endforeach()
  set(${variable} ${others} ${file} PARENT_SCOPE)
endfunction()

# tensorsift_library(NAME [SOURCES ...] [DEPS ...] [EXTERNAL ...] [SANITIZED] [TRACED] [JOINED] [SMALL])
#
# Without SOURCES it has all of its folder's. DEPS are the project's libraries and EXTERNAL all others. SANITIZED adds
# NAME_sanitized, because a program must have all of its code instrumented or
# none. TRACED also gives NAME_sanitized libFuzzer's coverage. JOINED compiles each as one unit.
# SMALL compiles code that is seldom run for size, which keeps the wheel within its limit.
function(tensorsift_library name)
  cmake_parse_arguments(arg "SANITIZED;TRACED;JOINED;SMALL" "" "SOURCES;DEPS;EXTERNAL" ${ARGN})
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.cc)
  endif()
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC tensorsift_options ${arg_DEPS} ${arg_EXTERNAL})
  if(arg_SMALL)
    target_link_libraries(${name} PRIVATE tensorsift_small_code)
  endif()
  if(arg_JOINED)
    tensorsift_join(${name})
  endif()
  if(NOT arg_SANITIZED AND NOT arg_TRACED)
    return()
  endif()
  list(TRANSFORM arg_DEPS APPEND _sanitized)
  add_library(${name}_sanitized STATIC ${arg_SOURCES})
  target_link_libraries(${name}_sanitized PUBLIC
    tensorsift_options tensorsift_sanitizers ${arg_DEPS} ${arg_EXTERNAL})
  set_target_properties(${name}_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(arg_SMALL)
    target_link_libraries(${name}_sanitized PRIVATE tensorsift_small_code)
  endif()
  if(arg_JOINED)
    tensorsift_join(${name}_sanitized)
  endif()
  if(arg_TRACED)
    # Comparison tracing feeds byte mutations, which cases do not get.
    target_compile_options(${name}_sanitized PRIVATE
      -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
  endif()
endfunction()

# tensorsift_plain_ptx(OUTPUT SM SOURCE HEADER...): compiles kernels that need none of CUDA's headers.
function(tensorsift_plain_ptx output sm source)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_CXX_COMPILER} -x cuda --cuda-device-only --cuda-gpu-arch=sm_${sm}
            --cuda-feature=+ptx78 --cuda-path=/nonexistent -nocudainc -nocudalib
            -ffreestanding -std=c++20 -O2 -Wall -Werror -I${PROJECT_SOURCE_DIR}
            -S ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}
    DEPENDS ${source} ${ARGN} VERBATIM)
endfunction()

# Writes OUTPUT, a source file that defines `const char* NAMESPACE::FUNCTION()`
# to return the bytes of INPUT, and a zero after them.
function(tensorsift_embed namespace function input output)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAMESPACE=${namespace} -DFUNCTION=${function} -DINPUT=${input}
            -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${input} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM)
endfunction()

# tensorsift_texts(NAME NAMESPACE FUNCTION:FILE...): a library of this folder's files, each embedded so.
function(tensorsift_texts name namespace)
  set(sources)
  foreach(pair ${ARGN})
    string(REPLACE ":" ";" pair ${pair})
    list(GET pair 0 function)
    list(GET pair 1 file)
    cmake_path(ABSOLUTE_PATH file)
    tensorsift_embed(${namespace} ${function} ${file} ${function}.cc)
    list(APPEND sources ${function}.cc)
  endforeach()
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# tensorsift_program(NAME [ON_REQUEST] [GROUP G] [COMPONENT C] SOURCES ... DEPS ...): built by `programs`,
# and installed, unless it is ON_REQUEST. scripts/run builds the groups that a command needs.
add_custom_target(programs)
foreach(group everyday sanitized older_frontend)
  add_custom_target(${group})
  add_dependencies(programs ${group})
endforeach()
function(tensorsift_program name)
  cmake_parse_arguments(arg "ON_REQUEST" "COMPONENT;GROUP" "SOURCES;DEPS" ${ARGN})
  if(NOT arg_COMPONENT)
    set(arg_COMPONENT Unspecified)
  endif()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_DEPS})
  if(arg_ON_REQUEST)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  if(NOT arg_GROUP)
    set(arg_GROUP everyday)
  endif()
  add_dependencies(${arg_GROUP} ${name})
  install(TARGETS ${name} DESTINATION bin COMPONENT ${arg_COMPONENT})
endfunction()
