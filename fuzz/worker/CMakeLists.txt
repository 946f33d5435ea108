tensorsift_library(tensorsift_protocol SANITIZED JOINED
  SOURCES client.cc crash_site.cc frontends.cc gpus.cc library_folder.cc pool.cc protocol.cc server.cc
  DEPS tensorsift_graph tensorsift_system
  EXTERNAL ${CMAKE_DL_LIBS})

# The workers of all frontends share these. They are objects rather than an archive, because they
# define functions such as dlopen that nothing in the program refers to.
add_library(tensorsift_worker_main OBJECT cudnn_parts.cc first_handler.cc main.cc self_test.cc)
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

tensorsift_library(tensorsift_compilers JOINED
  SOURCES kernel_store.cc tool_compiler.cc
  DEPS tensorsift_protocol tensorsift_mlir)
tensorsift_program(tensorsift_ptx_worker
  SOURCES ptx_main.cc
  DEPS tensorsift_compilers)
if(TARGET deps::mlir)
  # MLIR's libraries are too large for the bundle, which leaves this component out.
  tensorsift_program(tensorsift_mlir_worker COMPONENT mlir
    SOURCES mlir_main.cc
    DEPS tensorsift_compilers tensorsift_mlir_linked)
else()
  file(REMOVE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tensorsift_mlir_worker)
endif()
