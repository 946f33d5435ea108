# The workers of all frontends share these. They are objects rather than an archive, because they
# define functions such as dlopen that nothing in the program refers to.
add_library(tensorsift_worker_main OBJECT cudnn_parts.cc first_handler.cc main.cc ../worker/self_test.cc)
target_link_libraries(tensorsift_worker_main PRIVATE tensorsift_checker tensorsift_device)
tensorsift_join(tensorsift_worker_main)

tensorsift_program(tensorsift_worker
  SOURCES $<TARGET_OBJECTS:tensorsift_worker_main>
  DEPS tensorsift_checker tensorsift_cudnn)
foreach(name ${other_frontends})
  set(target tensorsift_worker-${name})
  set(parts SOURCES $<TARGET_OBJECTS:tensorsift_worker_main> DEPS tensorsift_checker tensorsift_frontend-${name})
  # Older libraries get this one, unless the build is for a frontend of the user's.
  if(name STREQUAL "1.23.0" AND TENSORSIFT_FRONTEND_DIR STREQUAL "${wheels}/frontend")
    tensorsift_program(${target} GROUP older_frontend ${parts})
  else()
    tensorsift_program(${target} ON_REQUEST ${parts})
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
