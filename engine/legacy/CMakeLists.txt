# The validator asks this library whether some call computes a graph, and this library uses the graph's
# code in turn, so the two are always linked together.
tensorsift_library(tensorsift_legacy SANITIZED JOINED)
# Lists of arguments compile to much code that is seldom run, and every program of the wheel holds it.
# The option comes from a target, so that it follows the sanitizers' own level.
add_library(tensorsift_small_code INTERFACE)
target_compile_options(tensorsift_small_code INTERFACE -Oz)
foreach(target tensorsift_legacy tensorsift_legacy_sanitized)
  target_link_libraries(${target} PRIVATE tensorsift_small_code)
endforeach()
